"""The queries that fill Unity Catalog's views."""

from collections.abc import Callable, Mapping, Sequence
from datetime import datetime, timedelta
from itertools import pairwise

from dataq_dagster.config import UnityCatalogConnection
from dataq_dagster.model.inventory import Note
from dataq_dagster.model.log import OWN_QUERY_TAG, Window
from dataq_dagster.sources import live
from dataq_dagster.sources.live import LiveFeed, Remote, in_halves, optional, strings
from dataq_dagster.sources.scratch import Scratch
from dataq_dagster.sources.unity_catalog import remotes
from dataq_dagster.sources.unity_catalog.client import OWN_COMMENT, DatabricksClient

# A statement, its lineage rows and its job run are dated apart, and can fall on either side of a window's edge.
_MARGIN = timedelta(hours=1)
_LONGEST_STATEMENT = timedelta(days=2)
_LONGEST_SESSION = timedelta(days=1)
_SHORTEST_READ = timedelta(minutes=5)
_DAY = timedelta(days=1)


class UnityCatalogFeed(LiveFeed):
    lag = timedelta(hours=6)  # Databricks promises none for lineage; an hour or two is usual
    remotes = remotes.ALL
    visibility_grants = ("BROWSE ON CATALOG <catalog>",)
    nested_as_json = "to_json({})"

    def __init__(self, connection: UnityCatalogConnection) -> None:
        super().__init__(DatabricksClient(connection))
        self._connection = connection

    def grantee(self) -> str:
        name: str = self._connection.client_id or self.whole("select current_user() as name")[0][0].as_py()
        return "`" + name.replace("`", "``") + "`"

    def load_tables(self, scratch: Scratch) -> None:
        where = (
            f"table_catalog not in ({strings(self._connection.skipped_catalogs)}) "
            "and table_schema != 'information_schema' and not startswith(table_name, '__materialization_mat_')"
        )
        self.fetch(scratch, remotes.TABLES, where)

    def load_details(self, scratch: Scratch) -> None:
        self._fetch_by_schema(scratch, remotes.COLUMNS, "kept", "table_catalog", "table_schema")
        for remote, tables, *place in (
            (remotes.VIEWS, "enumerated where type like '%view'", "table_catalog", "table_schema"),
            (remotes.TABLE_TAGS, "enumerated", "catalog_name", "schema_name"),
            (remotes.COLUMN_TAGS, "enumerated", "catalog_name", "schema_name"),
        ):
            with optional(scratch, remote):
                self._fetch_by_schema(scratch, remote, tables, *place)
        live.note_hidden_definitions(scratch, "Only a view's owner sees it; Databricks' own lineage stands in.")

    def load_log(self, scratch: Scratch, window: Window | None, seen: Mapping[str, str]) -> None:
        window = live.bounded(window)
        near = Window(window.start - _MARGIN, window.end + _MARGIN)
        with optional(scratch, remotes.QUERY_HISTORY):
            self._load_history(scratch, near)
        reach = Window(live.earliest_start(scratch, window) - _MARGIN, near.end)
        if remotes.QUERY_HISTORY.view in scratch.supplied:
            with optional(scratch, remotes.TABLE_LINEAGE):
                self._fetch_by_time(scratch, remotes.TABLE_LINEAGE, reach, _events)
        else:  # With neither of the two, there is no log.
            self._fetch_by_time(scratch, remotes.TABLE_LINEAGE, reach, _events)
        for remote, where in ((remotes.COLUMN_LINEAGE, _events), (remotes.TASK_RUNS, _periods)):
            with optional(scratch, remote):
                self._fetch_by_time(scratch, remote, reach, where)
        for timeline, run, names, routine in (
            (remotes.JOB_RUNS, "run_id", remotes.JOBS, "job_id"),
            (remotes.PIPELINE_UPDATES, "update_id", remotes.PIPELINES, "pipeline_id"),
        ):
            with optional(scratch, timeline):
                self._load_runs(scratch, timeline, run, near)
            self._load_names(scratch, names, timeline, routine)

    def _load_history(self, scratch: Scratch, near: Window) -> None:
        """Statements under way in the window, and the USE statements that may have set their schema."""
        ending = Window(near.start - _LONGEST_SESSION, near.end + _LONGEST_STATEMENT)
        wanted = (
            f"start_time < {_time(near.end)} and (end_time >= {_time(near.start)} or statement_type in ('USE', 'SET'))"
        )
        self._fetch_by_time(
            scratch, remotes.QUERY_HISTORY, ending, lambda part: f"{_between('end_time', part)} and {wanted}"
        )
        scratch.db.execute(f"""
            delete from held_query_history
            where starts_with(statement_text, '{OWN_COMMENT}')
                or try_cast(query_tags as json) ->> 'application' = '{OWN_QUERY_TAG}'
        """)
        if scratch.value("select avg((or_redacted(statement_text) = '<redacted>')::int) > 0.5 from query_history"):
            message = (
                "Reduced lineage: the text of statements is redacted, so filters, renames and drops are not seen. "
                "Add this principal to the account group databricks_pii_access."
            )
            scratch.notes.append(Note("redacted_text", message))

    def _load_runs(self, scratch: Scratch, timeline: Remote, run: str, near: Window) -> None:
        """Every period of each run that touches the window, since its start and outcome may lie outside."""
        self._fetch_by_time(
            scratch,
            timeline,
            near,
            lambda part: f"{run} in (select {run} from {timeline.location} where {_periods(part)})",
        )

    def _load_names(self, scratch: Scratch, names: Remote, timeline: Remote, routine: str) -> None:
        ids = [found for (found,) in scratch.rows(f"select distinct {routine} from {timeline.view.name} order by all")]
        with optional(scratch, names):
            in_halves(ids, lambda some: self.fetch(scratch, names, f"{routine} in ({strings(some)})"))

    def _fetch_by_schema(self, scratch: Scratch, remote: Remote, tables: str, catalog: str, schema: str) -> None:
        def fetch(some: Sequence[tuple[str, ...]]) -> None:
            catalogs = strings(sorted({place[0] for place in some}))
            places = strings(".".join(place) for place in some)
            self.fetch(scratch, remote, f"{catalog} in ({catalogs}) and {catalog} || '.' || {schema} in ({places})")

        in_halves(scratch.rows(f"select distinct database, schema from {tables} order by all"), fetch)

    def _fetch_by_time(self, scratch: Scratch, remote: Remote, span: Window, where: Callable[[Window], str]) -> None:
        steps = range(-((span.start - span.end) // _SHORTEST_READ))
        parts = list(pairwise([*(span.start + step * _SHORTEST_READ for step in steps), span.end]))
        in_halves(parts, lambda some: self.fetch(scratch, remote, where(Window(some[0][0], some[-1][1]))))


def _events(window: Window) -> str:
    # event_date is what prunes files. It has a day to spare, in case it is not in UTC.
    days = (f"date '{moment:%Y-%m-%d}'" for moment in (window.start - _DAY, window.end + _DAY))
    return f"event_date between {' and '.join(days)} and {_between('event_time', window)}"


def _periods(window: Window) -> str:
    return f"period_end_time >= {_time(window.start)} and period_start_time < {_time(window.end)}"


def _between(column: str, window: Window) -> str:
    return f"{column} >= {_time(window.start)} and {column} < {_time(window.end)}"


def _time(moment: datetime) -> str:
    return f"timestamp_millis({live.milliseconds(moment)})"
