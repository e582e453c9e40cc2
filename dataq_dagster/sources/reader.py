"""A warehouse's views as DataQ's records. Live and exported rows take the same path, so they cannot disagree."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from datetime import timedelta
from typing import NamedTuple, Protocol

import pyarrow as pa

from dataq_dagster.config import Connection
from dataq_dagster.model.engine import literal
from dataq_dagster.model.inventory import Inventory
from dataq_dagster.model.log import STATEMENTS, LogRead, Window
from dataq_dagster.sources.inventory import define_inventory, read_inventory
from dataq_dagster.sources.scratch import Scratch, open_scratch
from dataq_dagster.sources.views import Warehouse

BATCH_ROWS = 100_000
_DAY = "make_timestamp(epoch_us(ended_at))::date"  # A plain cast would look up the time zone for every row.


class Feed(Protocol):
    """What fills the views: a folder of files, or queries to the warehouse."""

    lag: timedelta

    def load_tables(self, scratch: Scratch) -> None: ...

    def load_details(self, scratch: Scratch) -> None:
        """The rest of the inventory's views, once the tables are there."""

    def load_log(self, scratch: Scratch, window: Window | None, seen: Mapping[str, str]) -> None: ...

    def close(self) -> None: ...


class Reader:
    def __init__(self, connection: Connection, warehouse: Warehouse, feed: Feed) -> None:
        self.connection, self.warehouse, self.feed = connection, warehouse, feed
        self.lag = feed.lag

    def inventory(self, *, details: bool = True) -> Inventory:
        with self.inventory_views(details=details) as scratch:
            return read_inventory(scratch, self.connection)

    def statements(self, window: Window | None, seen: Mapping[str, str], landed: Mapping[str, int] = {}) -> LogRead:
        def batches() -> Iterator[pa.RecordBatch]:
            with self.log_views(window, seen) as scratch:
                read.notes, read.files = scratch.notes, scratch.files
                read.rejected = sum(scratch.rejected[view] for view in self.warehouse.event_views)
                if not scratch.supplied:
                    return
                columns = ", ".join(f'"{name}"' for name in STATEMENTS.names)
                rows = f"select {columns} from ({self.warehouse.statements_sql(scratch)})"
                if window:
                    due = _during(window)
                else:
                    found = _days(scratch, rows)
                    read.checksums = {day.date: day.checksum for day in found}
                    due = _on([day for day in found if day.checksum != landed.get(day.date)])
                for batch in scratch.db.sql(f"{rows} where {due}").to_arrow_reader(BATCH_ROWS):
                    yield batch.cast(STATEMENTS)

        read = LogRead(batches())
        return read

    @contextmanager
    def inventory_views(self, *, details: bool = True) -> Iterator[Scratch]:
        with open_scratch(self.warehouse.inventory_views) as scratch:
            define_inventory(scratch, self.connection, self.warehouse)
            self.feed.load_tables(scratch)
            if details:
                self.feed.load_details(scratch)
            yield scratch

    @contextmanager
    def log_views(self, window: Window | None, seen: Mapping[str, str]) -> Iterator[Scratch]:
        with open_scratch(self.warehouse.log_views) as scratch:
            self.feed.load_log(scratch, window, seen)
            yield scratch


class _Day(NamedTuple):
    date: str
    checksum: int
    first_start: str


def _days(scratch: Scratch, rows: str) -> list[_Day]:
    """An export that was written again is mostly days that have landed, and those are cheap to recognise."""
    checksum = "(sum(hash(*columns(*))) % 9223372036854775807)::bigint"
    found = scratch.rows(f"select {_DAY}, {checksum}, min(started_at)::varchar from ({rows}) group by 1")
    return [_Day(str(day), *rest) for day, *rest in found]


def _during(window: Window) -> str:
    return f"ended_at >= {literal(window.start)} and ended_at < {literal(window.end)}"


def _on(days: list[_Day]) -> str:
    if not days:
        return "false"
    # The start is a plain column of the file, so testing it lets DuckDB skip parts of a Parquet file.
    starts = ", ".join(f"{literal(day.first_start)}::timestamptz" for day in days)
    return f"started_at >= least({starts}) and {_DAY} in ({', '.join(literal(day.date) for day in days)})"
