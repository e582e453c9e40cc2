"""The landed log of one account, over all of its connections, with each query id counted once."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from itertools import repeat
from pathlib import Path

import duckdb
import pyarrow as pa
import pyarrow.compute as pc

from dataq_dagster.model.effects import Context
from dataq_dagster.model.engine import literal
from dataq_dagster.model.landed import Event, ShapeText
from dataq_dagster.model.vocabulary import Dialect
from dataq_dagster.store import days

_FETCH = 20_000


class AccountLog:
    def __init__(self, db: duckdb.DuckDBPyConnection, dialect: Dialect, files: Mapping[str, Sequence[Path]]) -> None:
        """`files` is by connection. Where two have one query, the later row counts, and then the first connection's."""
        self._db, self._dialect = db, dialect
        db.register("nothing_landed", pa.unify_schemas([days.ROW, days.SHAPE]).empty_table())
        parts = ["select *, '' as connection, 0 as rank from nothing_landed"]
        for connection, paths in files.items():
            if paths:
                rank = f"{len(parts) << 32} + file_index::bigint"
                source = f"read_parquet({days.paths_sql(paths)}, hive_partitioning = false)"
                parts.append(f"select *, {literal(connection)}, {rank} from {source}")
        db.execute(f"create or replace temp view landed as {' union all '.join(parts)}")
        db.execute(
            """create or replace temp table repeats as
            select query_id, rank, connection from landed
            where hash(query_id) in (select hash(query_id) from landed group by 1 having count(*) > 1)
            qualify row_number() over (partition by query_id order by ended_at desc, rank) > 1"""
        )
        repeated = "anti join repeats using (query_id, rank)" if self._rows("from repeats limit 1") else ""
        db.execute(f"create or replace temp view log as from landed {repeated}")
        found = self._rows("select shape, bool_and(query_only), epoch_us(max(ended_at)) from log group by shape")
        self.shapes: dict[int, bool] = {shape: query_only for shape, query_only, _ in found}  # whether only a query
        self.end: int = max((last for _, _, last in found), default=0)

    def texts(self, shapes: list[int]) -> list[ShapeText]:
        self._register("asked", shapes)
        rows = self._rows(
            """select shape, first(database), first(schema), min(sql), first(reported), first(cut)
            from landed where cut is not null and shape in (from asked) group by shape order by shape"""
        )
        return [
            ShapeText(shape, Context(self._dialect, database, schema), *rest) for shape, database, schema, *rest in rows
        ]

    def arrange(self, enclosing: Collection[int], idle: Collection[int], steady: Collection[int]) -> None:
        """Order the events. `enclosing` shapes are calls and blocks; `idle` ones change nothing by themselves."""
        self._register("enclosing", enclosing)
        self._register("idle", idle)
        self._register("steady", steady)
        self._db.execute(Path(__file__).with_suffix(".sql").read_text())
        # Held outside DuckDB, which is then free for other work during the replay.
        self._events = self._db.sql("from events order by number").to_arrow_table()

    def events(self) -> Iterator[Event]:
        return _as_events(self._events)

    def events_of(self, shapes: Collection[int]) -> Iterator[Event]:
        return _as_events(self._events.filter(self._runs(shapes)))

    def sessions_with(self, shapes: Collection[int]) -> Iterator[Event]:
        sessions = self._events["session_id"].fill_null("")
        return _as_events(self._events.filter(pc.is_in(sessions, pc.unique(sessions.filter(self._runs(shapes))))))

    def _runs(self, shapes: Collection[int]) -> pa.ChunkedArray:
        return pc.is_in(self._events["shape"], pa.array(list(shapes), pa.uint64()))

    def _register(self, name: str, shapes: Collection[int]) -> None:
        self._db.register(name, pa.table({"shape": pa.array(list(shapes), pa.uint64())}))

    def _rows(self, sql: str) -> list[tuple]:  # type: ignore[type-arg]
        return self._db.execute(sql).fetchall()


def _as_events(table: pa.Table) -> Iterator[Event]:
    for batch in filter(len, table.to_batches(_FETCH)):
        columns = (repeat(None) if column.null_count == len(batch) else column.to_pylist() for column in batch)
        yield from map(Event, *columns)
