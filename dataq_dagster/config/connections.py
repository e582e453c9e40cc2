"""The warehouses to read."""

from typing import Annotated, ClassVar, Literal
from zoneinfo import available_timezones

from pydantic import Field, field_validator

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


class ExportFormat(Section):
    """What the files of an export cannot say for themselves."""

    encoding: Literal["utf-8", "utf-16", "latin-1"] = Field(default="utf-8", description="The encoding of CSV files.")
    dates: Literal["day_first", "month_first"] | None = Field(
        default=None, description="How to read a date such as 03/04/2025, where the file leaves it in doubt."
    )
    timezone: str = Field(default="UTC", description="The zone of times that name none, such as Europe/Paris.")

    @field_validator("timezone")
    @classmethod
    def _zone_exists(cls, zone: str) -> str:
        if zone != "UTC" and zone not in available_timezones():
            raise ValueError("expected a time zone such as UTC or America/Los_Angeles")
        return zone


class _Connection(Section):
    name: str = Field(pattern=r"^[A-Za-z0-9][A-Za-z0-9_-]{0,63}$")
    env: str = "prod"
    export: RelativePath | None = None
    export_format: ExportFormat = ExportFormat()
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
