"""The warehouses to read."""

import re
from typing import Annotated, ClassVar, Literal, Self
from urllib.parse import urlsplit
from zoneinfo import available_timezones

from pydantic import AfterValidator, Field, field_validator, model_validator

from dataq_dagster import identity
from dataq_dagster.config.base import Patterns, RelativePath, Section
from dataq_dagster.model.vocabulary import Dialect


def _names_a_variable(name: str) -> str:
    if not re.fullmatch(r"[A-Z_][A-Z0-9_]*", name):
        raise ValueError("expected the name of an environment variable, in capitals, and never the secret itself")
    return name


Variable = Annotated[str, AfterValidator(_names_a_variable)]


class Exclusions(Section):
    """What is left out of the graph. The gate still sees it."""

    databases: Patterns = ()
    schemas: Patterns = ()
    users: Patterns = ()
    tools: Patterns = ("dbt", "fivetran", "ataccama")
    backups: bool = True


class ExportFormat(Section):
    """What the files of an export cannot say for themselves."""

    encoding: str = Field(default="utf-8", description="The encoding of CSV and JSON files, such as cp1252 or utf-16.")
    dates: Literal["day_first", "month_first"] | None = Field(
        default=None, description="How to read a date such as 03/04/2025, where the file leaves it in doubt."
    )
    timezone: str = Field(default="UTC", description="The zone of times that name none, such as Europe/Paris.")

    @field_validator("encoding")
    @classmethod
    def _encoding_exists(cls, encoding: str) -> str:
        try:
            "a".encode(encoding)
        except LookupError:
            raise ValueError("expected an encoding such as utf-8, cp1252 or utf-16") from None
        return encoding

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
    token_env: Variable | None = Field(default=None, description="The variable that holds an access token.")
    host: str | None = Field(default=None, description="Another host to connect to, as for a private link.")
    port: int | None = Field(default=None, ge=1, le=65535, description="Another port to connect to.")
    protocol: Literal["https", "http"] | None = Field(default=None, description="By default https.")
    timeout_seconds: int = Field(default=900, ge=1, description="How long one query may take.")

    ways_to_sign_in: ClassVar[tuple[str, ...]]

    @model_validator(mode="after")
    def _signs_in_one_way(self) -> Self:
        chosen = [key for key in self.ways_to_sign_in if getattr(self, key)]
        if len(chosen) > 1:
            raise ValueError(f"keep only one of {' and '.join(chosen)}")
        return self


class SnowflakeConnection(_Connection):
    dialect: ClassVar[Dialect] = "snowflake"
    ways_to_sign_in = ("private_key_path", "private_key_env", "password_env", "token_env")

    type: Literal["snowflake"]
    account: str = Field(min_length=1)
    database: str = Field(min_length=1)
    user: str | None = Field(default=None, description="Who to sign in as.")
    role: str | None = Field(default=None, description="By default, the user's own.")
    warehouse: str | None = Field(default=None, description="Where queries run. By default, the user's own.")
    private_key_path: RelativePath | None = Field(default=None, description="A PEM file with the user's private key.")
    private_key_env: Variable | None = Field(default=None, description="The variable that holds that key instead.")
    private_key_password_env: Variable | None = Field(default=None, description="The variable with its passphrase.")
    password_env: Variable | None = Field(default=None, description="The variable that holds the password.")
    max_lineage_seeds: int = Field(default=500, ge=0, description="How many tables GET_LINEAGE is asked about.")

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
    ways_to_sign_in = ("token_env", "client_secret_env")

    type: Literal["unity_catalog"]
    workspace_url: str = Field(min_length=1)
    warehouse_id: str | None = Field(default=None, description="The SQL warehouse where queries run.")
    client_id: str | None = Field(default=None, description="A service principal's application id, for OAuth.")
    client_secret_env: Variable | None = Field(default=None, description="The variable that holds its OAuth secret.")
    inline_results: bool = Field(default=False, description="Fetch results through the API, not from cloud storage.")

    @property
    def address(self) -> str:
        """Where to connect. Unlike the namespace, it follows `host`, `port` and `protocol`."""
        url = urlsplit(self.workspace_url if "://" in self.workspace_url else f"https://{self.workspace_url}")
        port = self.port or url.port
        return f"{self.protocol or url.scheme}://{self.host or url.hostname}" + (f":{port}" if port else "")

    @property
    def namespace(self) -> str:
        return identity.unity_catalog_namespace(self.workspace_url)

    def covers(self, database: str) -> bool:
        """Whether the inventory's scope takes in this catalog."""
        return database not in self.skipped_catalogs


Connection = Annotated[SnowflakeConnection | UnityCatalogConnection, Field(discriminator="type")]
