"""The landed log of one account, over all of its connections, with each query id counted once."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from itertools import repeat
from pathlib import Path

import duckdb
import pyarrow as pa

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
        db.execute(
            """create or replace temp table tally as
            select connection, shape, query_only, ended_at::timestamp::date as day, user_name,
                status in ('success', 'unconfirmed') as succeeded, marker is not distinct from 'dataq' as own,
                count(*) as queries, min(ended_at) as first_at, max(ended_at) as last_at
            from log group by all"""
        )
        self.end: int = self._rows("select coalesce(epoch_us(max(last_at)), 0) from tally")[0][0]

    def shapes(self) -> dict[int, bool]:
        """Each shape, and whether it is only ever a query."""
        return dict(self._rows("select shape, bool_and(query_only) from tally group by shape"))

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

    def events(self) -> Iterator[Event]:
        return self._events("true")

    def events_of(self, shapes: Collection[int]) -> Iterator[Event]:
        self._register("asked", shapes)
        return self._events("shape in (from asked)") if shapes else iter(())

    def sessions_with(self, shapes: Collection[int]) -> Iterator[Event]:
        self._register("asked", shapes)
        sessions = "select coalesce(session_id, '') from events where shape in (from asked)"
        return self._events(f"coalesce(session_id, '') in ({sessions})") if shapes else iter(())

    def _events(self, condition: str) -> Iterator[Event]:
        for batch in self._db.sql(f"from events where {condition} order by number").to_arrow_reader(_FETCH):
            columns = (repeat(None) if column.null_count == len(batch) else column.to_pylist() for column in batch)
            yield from map(Event, *columns)

    def _register(self, name: str, shapes: Collection[int]) -> None:
        self._db.register(name, pa.table({"shape": pa.array(list(shapes), pa.uint64())}))

    def _rows(self, sql: str) -> list[tuple]:  # type: ignore[type-arg]
        return self._db.execute(sql).fetchall()
