"""A connection's landed days: merging rows into one, and telling a sound file from a damaged one."""

import json
from collections.abc import Iterable
from datetime import date, datetime
from pathlib import Path

import duckdb
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from dataq_dagster.model.engine import literal
from dataq_dagster.model.landed import moment
from dataq_dagster.store.landing import Landing
from dataq_dagster.store.layout import write_whole

_TIME = pa.timestamp("us", tz="UTC")
_TEXTS = ("session_id", "transaction_id", "parent_id", "user_name", "role_name", "application", "marker", "status")
_MORE_TEXTS = ("error", "arguments", "routine_kind", "routine_id", "routine_name")

ROW = pa.schema(
    [
        ("query_id", pa.string()),
        ("started_at", _TIME),
        ("ended_at", _TIME),
        *((name, pa.string()) for name in _TEXTS + _MORE_TEXTS),
        ("rows_read", pa.int64()),
        ("rows_written", pa.int64()),
        ("gap", pa.int64()),
        ("shape", pa.uint64()),
        ("query_only", pa.bool_()),
    ]
)
SHAPE = pa.schema(
    [
        ("database", pa.string()),
        ("schema", pa.string()),
        ("sql", pa.string()),
        ("reported", pa.string()),
        ("cut", pa.bool_()),
    ]
)
"""Filled in on one row of each shape in a file, where `cut` is not null, so that a file stands alone and stays small."""


def merged(db: duckdb.DuckDBPyConnection, rows: pa.Table, shapes: str, earlier: Path | None) -> pa.Table:
    """`rows` joined with an earlier file's. Of rows with one query id the last wins. `shapes` names a table of texts."""
    if earlier:
        old = pq.read_table(earlier)
        db.register("old", old)
        rows = pa.concat_tables([old.select(ROW.names).cast(ROW), rows.cast(ROW)])
        shapes = f"""(
            select shape, {_listed(SHAPE)} from old where cut is not null
            union all select shape, {_listed(SHAPE)} from {shapes} anti join old using (shape)
        )"""
    numbered = rows.append_column("position", pa.arange(0, len(rows)))
    latest = numbered.group_by("query_id", use_threads=False).aggregate([("position", "max")])
    if len(latest) < len(rows):
        rows = rows.take(latest["position_max"])
    rows = rows.sort_by([("ended_at", "ascending"), ("query_id", "ascending")])
    db.register("day", rows.select(["shape"]).append_column("position", pa.arange(0, len(rows))))
    texts = db.sql(
        f"""select {_listed(SHAPE)} from day left join (
            select position, {_listed(SHAPE)}
            from (select shape, min(position) as position from day group by shape) join {shapes} using (shape)
        ) using (position) order by position"""
    ).to_arrow_table()
    return pa.table([*rows.cast(ROW).columns, *texts.cast(SHAPE).columns], schema=pa.unify_schemas([ROW, SHAPE]))


def write(path: Path, table: pa.Table, compacted: dict[str, int] | None = None) -> None:
    """Leaves an equal file alone, so that its stamp says whether anything new has landed."""
    if compacted is not None:
        table = table.replace_schema_metadata({"compacted": json.dumps(compacted, sort_keys=True)})
    buffer = pa.BufferOutputStream()
    plain = ("query_id", "started_at", "ended_at", "session_id", "sql")
    pq.write_table(
        table,
        buffer,
        compression="zstd",
        write_page_checksum=True,
        write_statistics=["ended_at", "query_only", "cut"],
        use_dictionary=[name for name in table.column_names if name not in plain],
    )
    content = buffer.getvalue().to_pybytes()
    if not path.exists() or path.read_bytes() != content:
        write_whole(path, content)


def is_sound(path: Path) -> bool:
    """Reads the whole file and checks each page against its checksum."""
    try:
        with pq.ParquetFile(path, page_checksum_verification=True) as file:
            for _ in file.iter_batches(columns=ROW.names + SHAPE.names):
                pass
            return bool(set(ROW.names + SHAPE.names) <= set(file.schema_arrow.names))
    except (pa.ArrowException, OSError, UnicodeDecodeError):
        return False


def row_count(path: Path) -> int:
    return int(pq.read_metadata(path).num_rows)


def compacted_days(landing: Landing) -> dict[date, int]:
    """How many rows each compacted day had."""
    if not landing.archive.exists():
        return {}
    counts = json.loads(pq.read_schema(landing.archive).metadata[b"compacted"])
    return {date.fromisoformat(day): rows for day, rows in counts.items()}


def rows_removed(landing: Landing, compacted: dict[date, int]) -> int:
    """How many of the compacted days' rows are in no file any more."""
    if not compacted:
        return 0
    landed_again = [day for day in landing.days() if day in compacted]
    overlap = sum(min(compacted[day], row_count(landing.day_file(day))) for day in landed_again)
    kept = pq.read_table(landing.archive, columns=["ended_at"])["ended_at"].cast(pa.timestamp("us")).cast(pa.date32())
    return sum(compacted.values()) - overlap - sum(day not in landed_again for day in kept.to_pylist())


def log_end(landing: Landing) -> datetime | None:
    for path in reversed(landing.log_files()):
        if is_sound(path):
            with pq.ParquetFile(path) as file:
                end = pc.max(file.read(["ended_at"])["ended_at"].cast(pa.int64())).as_py()
            return moment(end) if end else None
    return None


def paths_sql(paths: Iterable[Path]) -> str:
    return "[" + ", ".join(map(literal, paths)) + "]"


def _listed(schema: pa.Schema) -> str:
    return ", ".join(f'"{name}"' for name in schema.names)
