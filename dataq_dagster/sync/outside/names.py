"""Names as other tools and the settings spell them, turned into the one identity."""

import re
from collections.abc import Mapping, Sequence

from msgspec import Struct

from dataq_dagster import identity
from dataq_dagster.config import Connection, Settings, SnowflakeConnection
from dataq_dagster.model.errors import SourceError
from dataq_dagster.model.graph import Asset, Dataset
from dataq_dagster.model.inventory import Column
from dataq_dagster.model.vocabulary import Dialect
from dataq_dagster.sync.outside.addresses import type_of

_DIALECTS: dict[str, Dialect] = {"snowflake": "snowflake"}
_DIALECTS |= dict.fromkeys(("unitycatalog", "unity-catalog", "unity_catalog", "databricks"), "databricks")
_LOCAL: dict[Dialect, str] = {"snowflake": "snowflake://local", "databricks": "unitycatalog://local"}
_PART = re.compile(r'"((?:[^"]|"")+)"|`((?:[^`]|``)+)`|([^.]+)')


class Warehouse(Struct, frozen=True):
    """Where table names resolve: a connection, a placeholder for one, or `local` if the settings have none."""

    namespace: str
    dialect: Dialect | None  # None for a placeholder that was never in the settings
    connection: str | None = None
    database: str | None = None

    @classmethod
    def of(cls, connection: Connection) -> "Warehouse":
        database = connection.stored_database if isinstance(connection, SnowflakeConnection) else None
        return cls(connection.namespace, connection.dialect, connection.name, database)

    @property
    def sql_dialect(self) -> Dialect:
        if self.dialect is None:
            raise SourceError("bad_setting", f"add `dialect`, since the connection {self.connection} is not known.")
        return self.dialect

    def table(self, written: str, database: str | None = None, schema: str | None = None) -> Asset:
        """The table that SQL would mean by this name."""
        parts = stored_parts(written, self.dialect)
        if len(parts) == 1 and schema:
            parts = [*stored_parts(schema, self.dialect), *parts]
        if len(parts) == 2 and (database or self.database):
            parts = [*(stored_parts(database, self.dialect) if database else [str(self.database)]), *parts]
        return Asset(self.namespace, identity.join(*parts))


def stored_parts(written: str, dialect: Dialect | None) -> list[str]:
    parts = [
        (double.replace('""', '"') or back.replace("``", "`") or bare.strip(), not bare)
        for double, back, bare in _PART.findall(written)
    ]
    return [identity.fold(part, dialect, quoted=quoted) if dialect else part for part, quoted in parts]


def dialect_of(namespace: str) -> Dialect | None:
    return _DIALECTS.get(namespace.partition(":")[0].lower())


class Names:
    """The warehouses and tables that are known. Tables that no inventory lists are added as inputs describe them."""

    def __init__(
        self, settings: Settings, remembered: Mapping[str, Warehouse], columns: Mapping[Asset, Sequence[str]]
    ) -> None:
        self.columns = dict(columns)
        self._listed = {asset for asset, names in columns.items() if names}
        self._warehouses = [Warehouse.of(connection) for connection in settings.connections]
        self._by_connection = {**remembered, **{str(found.connection).lower(): found for found in self._warehouses}}
        self._usual_dialect: Dialect = next(
            (given.dialect for given in settings.pipelines if given.dialect), "snowflake"
        )
        self._in_any_case = {(asset.namespace, asset.name.lower()): asset for asset in columns}
        self._databases = {(namespace, identity.split(name)[0]) for namespace, name in self._in_any_case}

    def warehouse(self, connection: str | None, dialect: Dialect | None, database: str | None) -> Warehouse:
        """The named connection, else the only one that fits the dialect and the database."""
        if connection:
            placeholder = Warehouse(f"connection://{connection.lower()}", dialect, connection)
            return self._by_connection.get(connection.lower(), placeholder)
        fitting = [found for found in self._warehouses if dialect in (None, found.dialect)]
        if not fitting:
            dialect = dialect or self._usual_dialect
            return Warehouse(_LOCAL[dialect], dialect)
        wanted = (database or "").strip('"`').lower()
        fitting = (
            [found for found in fitting if (found.database or "").lower() == wanted != ""]
            or [found for found in fitting if (found.namespace, wanted) in self._databases]
            or fitting
        )
        if len({found.namespace for found in fitting}) > 1:
            choices = " or ".join(str(found.connection) for found in fitting)
            raise SourceError("bad_setting", f"add `connection`, to say whether it is in {choices}.")
        return fitting[0]

    def known(self, asset: Asset) -> Asset:
        """The table of this name or, failing that, one that differs only in letter case."""
        return asset if asset in self.columns else self._in_any_case.get((asset.namespace, asset.name.lower()), asset)

    def reported(self, asset: Asset) -> Asset:
        """A dataset that another tool reported, under our spelling of its account or workspace and its name."""
        dialect = dialect_of(asset.namespace)
        if dialect is None:
            return asset
        host = asset.namespace.partition("://")[2].removeprefix("https://").partition("/")[0]
        if host:
            namespace = _namespace(host, dialect)
            ours = [found for found in self._warehouses if _account_key(found.namespace) == _account_key(namespace)]
            warehouse = ours[0] if ours else Warehouse(namespace, dialect)
        else:  # Spark's symlinks name no workspace.
            try:
                warehouse = self.warehouse(None, dialect, asset.name.partition(".")[0])
            except SourceError:
                return asset
        as_stored = Asset(warehouse.namespace, asset.name)
        return as_stored if as_stored in self.columns else self.known(warehouse.table(asset.name))

    def column(self, asset: Asset, written: str) -> str:
        """A column's name as its table stores it."""
        known = self.columns.get(asset, ())
        if written in known:
            return written
        bare = written.strip('"`')
        dialect = dialect_of(asset.namespace)
        folded = identity.fold(bare, dialect, quoted=bare != written) if dialect else bare
        return folded if folded in known else next((name for name in known if name.lower() == bare.lower()), folded)

    def learn(self, asset: Asset, columns: Sequence[str]) -> None:
        """Note the columns of a table, unless an inventory has them."""
        if columns and not self.is_listed(asset):
            self.columns[asset] = tuple(dict.fromkeys(columns))
            self._in_any_case.setdefault((asset.namespace, asset.name.lower()), asset)

    def is_listed(self, asset: Asset) -> bool:
        return asset in self._listed

    def tables_in(self, namespace: str) -> dict[str, Sequence[str]]:
        return {asset.name: columns for asset, columns in self.columns.items() if asset.namespace == namespace}

    def connection_of(self, asset: Asset) -> str | None:
        hosts = [found for found in self._warehouses if found.namespace == asset.namespace]
        database = identity.split(asset.name)[0]
        return min(hosts, key=lambda found: found.database != database).connection if hosts else None

    def dataset(self, asset: Asset, type: str | None = None, warehouse: Warehouse | None = None) -> Dataset:
        hosted = warehouse.connection if warehouse and warehouse.namespace == asset.namespace else None
        columns = () if asset in self._listed else tuple(map(Column, self.columns.get(asset, ())))
        return Dataset(asset, type or type_of(asset), self.connection_of(asset) or hosted, columns=columns)


def _namespace(host: str, dialect: Dialect) -> str:
    host = re.sub(r"[^\w.:-]", "", host.lower(), flags=re.ASCII).removesuffix(":443")
    if dialect == "databricks":
        return identity.unity_catalog_namespace(host)
    if host == "local":
        return _LOCAL[dialect]
    return identity.snowflake_namespace(host.removesuffix(".snowflakecomputing.com").removesuffix(".privatelink"))


def _account_key(namespace: str) -> str:
    """Snowflake takes an account's name in any case, and with `-` for `_`."""
    return namespace.lower().replace("_", "-").removesuffix(":443")
