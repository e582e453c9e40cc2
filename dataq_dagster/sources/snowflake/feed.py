"""The queries that fill Snowflake's views."""

import re
from collections.abc import Mapping, Sequence
from datetime import datetime, timedelta

from dataq_dagster.config import SnowflakeConnection
from dataq_dagster.model.errors import SourceError
from dataq_dagster.model.log import OWN_QUERY_TAG, Window
from dataq_dagster.sources import live
from dataq_dagster.sources.live import LiveFeed, Remote, in_halves, optional, string, strings
from dataq_dagster.sources.scratch import Scratch, quoted
from dataq_dagster.sources.snowflake import remotes, views
from dataq_dagster.sources.snowflake.client import SnowflakeClient
from dataq_dagster.sources.snowflake.native_lineage import load_native_lineage

# A task ends a moment after its statement, so the two can fall on either side of a window's edge.
_MARGIN = timedelta(minutes=10)
_LASTING_TABLE = "table_schema != 'INFORMATION_SCHEMA' and not startswith(table_name, 'SNOWPARK_TEMP_')"
_TO_SEE = {
    "SCHEMAS": "USAGE",
    "TABLES": "REFERENCES",
    "VIEWS": "REFERENCES",
    "EXTERNAL TABLES": "REFERENCES",
    "DYNAMIC TABLES": "MONITOR",
}


class SnowflakeFeed(LiveFeed):
    lag = timedelta(hours=4)  # SESSIONS and ACCESS_HISTORY trail the log by up to three

    def __init__(self, connection: SnowflakeConnection) -> None:
        super().__init__(SnowflakeClient(connection))
        self._connection = connection
        self._database = database = _identifier(connection.stored_database)
        self._tables, self._table_columns, self._views = (
            remotes.information_schema(view, database) for view in (views.TABLES, views.COLUMNS, views.VIEWS)
        )
        self.remotes = (self._tables, self._table_columns, self._views, *remotes.ACCOUNT_USAGE)
        self.warehouse_grants = (f"USAGE ON WAREHOUSE {connection.warehouse or '<warehouse>'}",)
        self.visibility_grants = tuple(
            f"{privilege} ON {which} {objects} IN DATABASE {database}"
            for objects, privilege in _TO_SEE.items()
            for which in ("ALL", "FUTURE")
        )

    def grantee(self) -> str:
        return f"ROLE {self._connection.role or _identifier(self.whole('select current_role()')[0][0].as_py())}"

    def load_tables(self, scratch: Scratch) -> None:
        where = f"{_LASTING_TABLE} and table_type != 'TEMPORARY TABLE'"
        try:
            self.fetch(scratch, self._tables, where)
        except SourceError as error:
            if error.kind != "too_much_data":
                raise
            schemas = self.whole(f"select schema_name from {self._database}.INFORMATION_SCHEMA.SCHEMATA")
            self._fetch_by_schema(scratch, self._tables, where, schemas[0].to_pylist())

    def load_details(self, scratch: Scratch) -> None:
        self._fetch_by_schema(scratch, self._table_columns, _LASTING_TABLE, _schemas(scratch, "kept"))
        self._load_definitions(scratch)
        with optional(scratch, remotes.STREAMS):
            self.run(scratch, remotes.STREAMS, f"show streams in database {self._database}")
        database = string(self._connection.stored_database)
        for remote, where in (
            (remotes.PIPES, f"deleted is null and pipe_catalog = {database}"),
            (remotes.STAGES, "deleted is null and stage_url is not null"),
            (remotes.TAG_REFERENCES, f"object_deleted is null and object_database = {database}"),
            (remotes.OBJECT_DEPENDENCIES, f"{database} in (referenced_database, referencing_database)"),
        ):
            with optional(scratch, remote):
                self.fetch(scratch, remote, where)
        load_native_lineage(self, scratch, self._connection.max_lineage_seeds)

    def load_log(self, scratch: Scratch, window: Window | None, seen: Mapping[str, str]) -> None:
        window = live.bounded(window)
        start, end = window.start - _MARGIN, window.end + _MARGIN
        logged = f"{_between('end_time', start, end)} and coalesce(query_tag, '') != {string(OWN_QUERY_TAG)}"
        self.fetch(scratch, remotes.QUERY_HISTORY, logged)
        history = f"from {remotes.QUERY_HISTORY.location} where {logged}"
        with optional(scratch, remotes.TASK_HISTORY):
            self.fetch(scratch, remotes.TASK_HISTORY, _between("completed_time", start, end))
        with optional(scratch, remotes.SESSIONS):
            self.fetch(scratch, remotes.SESSIONS, f"session_id in (select session_id {history})")
        with optional(scratch, remotes.ACCESS_HISTORY):
            started = _between("query_start_time", live.earliest_start(scratch, window) - _MARGIN, end)
            self.fetch(scratch, remotes.ACCESS_HISTORY, f"{started} and query_id in (select query_id {history})")
            self._require_access_history(scratch)

    def _require_access_history(self, scratch: Scratch) -> None:
        """On Standard edition the view is there, and for ever empty."""
        any_row = f"select query_id from {remotes.ACCESS_HISTORY.location} limit 1"
        if not scratch.value("select count(*) from access_history") and not self.whole(any_row).num_rows:
            raise SourceError("edition", "ACCESS_HISTORY is empty, as it is below Snowflake's Enterprise edition.")

    def _load_definitions(self, scratch: Scratch) -> None:
        """INFORMATION_SCHEMA shows a view's SQL to its owner alone. The freshest place that shows it wins."""
        self._fetch_by_schema(scratch, self._views, _LASTING_TABLE, _schemas(scratch, "enumerated where type = 'view'"))
        for remote, types in ((remotes.DYNAMIC_TABLES, "= 'dynamic_table'"), (remotes.SHOWN_VIEWS, "like '%view'")):
            with optional(scratch, remote):
                for schema in _schemas(scratch, f"undefined where type {types}"):
                    self.run(scratch, remote, f"{remote.location.lower()} in schema {self._database}.{quoted(schema)}")
        if schemas := _schemas(scratch, "undefined where type like '%view'"):
            with optional(scratch, remotes.ALL_VIEWS):
                where = f"deleted is null and table_catalog = {string(self._connection.stored_database)}"
                self._fetch_by_schema(scratch, remotes.ALL_VIEWS, where, schemas)
        live.note_hidden_definitions(scratch, "Views need SNOWFLAKE.OBJECT_VIEWER, and dynamic tables MONITOR.")

    def _fetch_by_schema(self, scratch: Scratch, remote: Remote, where: str, schemas: Sequence[str]) -> None:
        in_halves(schemas, lambda some: self.fetch(scratch, remote, f"{where} and table_schema in ({strings(some)})"))


def _schemas(scratch: Scratch, tables: str) -> list[str]:
    return [schema for (schema,) in scratch.rows(f"select distinct schema from {tables} order by schema")]


def _identifier(name: str) -> str:
    return name if re.fullmatch(r"[A-Z_][A-Z0-9_$]*", name) else quoted(name)


def _between(column: str, start: datetime, end: datetime) -> str:
    first, last = (f"to_timestamp_ltz({live.milliseconds(moment)}, 3)" for moment in (start, end))
    return f"{column} >= {first} and {column} < {last}"
