"""The warehouses to read."""

from typing import Annotated, ClassVar, Literal

from pydantic import Field

from dataq_dagster import identity
from dataq_dagster.config.base import Patterns, RelativePath, Section
from dataq_dagster.model.vocabulary import Dialect


class Exclusions(Section):
    """What is left out of the graph. The gate still sees it."""

    databases: Patterns = ()
    schemas: Patterns = ()
    users: Patterns = ()
    tools: Patterns = ("dbt", "fivetran", "ataccama")
    backups: bool = True


class _Connection(Section):
    name: str = Field(pattern=r"^[A-Za-z0-9][A-Za-z0-9_-]{0,63}$")
    env: str = "prod"
    export: RelativePath | None = None
    inventory_sync: bool = True
    max_tables: int = Field(default=2000, ge=1)
    lookback_days: int = Field(default=35, ge=1, le=365)
    exclude: Exclusions = Exclusions()


class SnowflakeConnection(_Connection):
    dialect: ClassVar[Dialect] = "snowflake"

    type: Literal["snowflake"]
    account: str = Field(min_length=1)
    database: str = Field(min_length=1)

    @property
    def namespace(self) -> str:
        return identity.snowflake_namespace(self.account)

    @property
    def stored_database(self) -> str:
        """The database as the catalog spells it: folded, unless the settings quote it."""
        return identity.fold(identity.split(self.database)[0], "snowflake", quoted=self.database.startswith('"'))

    def covers(self, database: str) -> bool:
        """Whether the inventory's scope takes in this database."""
        return database == self.stored_database


class UnityCatalogConnection(_Connection):
    dialect: ClassVar[Dialect] = "databricks"
    skipped_catalogs: ClassVar[tuple[str, ...]] = ("system", "samples", "__databricks_internal")

    type: Literal["unity_catalog"]
    workspace_url: str = Field(min_length=1)

    @property
    def namespace(self) -> str:
        return identity.unity_catalog_namespace(self.workspace_url)

    def covers(self, database: str) -> bool:
        """Whether the inventory's scope takes in this catalog."""
        return database not in self.skipped_catalogs


Connection = Annotated[SnowflakeConnection | UnityCatalogConnection, Field(discriminator="type")]
