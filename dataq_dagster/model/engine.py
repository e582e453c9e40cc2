"""The one way to start DuckDB."""

from collections.abc import Iterator
from contextlib import contextmanager
from tempfile import TemporaryDirectory

import duckdb

MEMORY_LIMIT = "1GB"


@contextmanager
def scratch_database() -> Iterator[duckdb.DuckDBPyConnection]:
    """An in-memory database in UTC that downloads nothing. It spills outside the store, since raw SQL may be in it."""
    with TemporaryDirectory(prefix="dataq-") as spill:
        options: dict[str, str | bool | int | float | list[str]] = {
            "autoinstall_known_extensions": False,
            "memory_limit": MEMORY_LIMIT,
            "temp_directory": spill,
        }
        with duckdb.connect(config=options) as db:
            db.execute("set global TimeZone = 'UTC'; set enable_progress_bar = false")
            yield db


def literal(text: object) -> str:
    """A string literal, for the places where DuckDB takes no parameter."""
    return "'" + str(text).replace("'", "''") + "'"
