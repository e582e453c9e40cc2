"""The least that any sync built on Dagster, DuckDB and sqlglot must do. It uses none of DataQ, and decides nothing.

It imports Dagster, groups the log by a rough shape, writes the log once without its text, and asks sqlglot for the
lineage of each shape's query on every core.
"""

import multiprocessing
import sys
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory

import duckdb
import sqlglot
from sqlglot import exp
from sqlglot.lineage import lineage
from sqlglot.schema import MappingSchema

_LITERALS = r"'[^']*'|/\*.*?\*/|\b[0-9]+(, [0-9]+)*\b"
_catalog = MappingSchema(dialect="snowflake")


def _distinct_statements(export: Path) -> list[str]:
    with TemporaryDirectory() as folder, duckdb.connect(config={"temp_directory": folder}) as db:
        db.read_parquet(f"{export}/query_history/*.parquet").create_view("history")
        db.execute(
            "create table log as select *, hash(regexp_replace(query_text, ?, '', 'g')) as shape from history",
            [_LITERALS],
        )
        db.execute(f"copy (select * exclude (query_text) from log) to '{folder}/log.parquet'")
        return [text for (text,) in db.execute("select first(query_text) from log group by shape").fetchall()]


def _load_catalog(export: Path) -> None:
    with duckdb.connect() as db:
        name = "table_catalog || '.' || table_schema || '.' || table_name"
        listed = db.read_parquet(f"{export}/columns.parquet")
        tables = listed.aggregate(f"{name}, list(column_name order by ordinal_position)").fetchall()
    for name, columns in tables:
        _catalog.add_table(name, dict.fromkeys(columns, "varchar"))


def _traced_columns(text: str) -> int:
    if " from " not in text:
        return 0
    query = sqlglot.parse_one(text, dialect="snowflake").find(exp.Select)
    return len(lineage(None, query, schema=_catalog, dialect="snowflake", copy=False, trim_selects=False))


def main(export: Path) -> None:
    import_module("dagster")
    statements = _distinct_statements(export)
    _load_catalog(export)
    with multiprocessing.get_context("fork").Pool() as pool:
        columns = sum(pool.imap_unordered(_traced_columns, statements, chunksize=64))
    print(f"{len(statements):,} shapes, {columns:,} columns traced")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
