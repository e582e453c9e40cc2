"""What cannot be rebuilt from landed files (health, sync runs, gate decisions), in SQLite."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from dataq_dagster.model.errors import StoreError
from dataq_dagster.store.layout import Store, locked

_MIGRATIONS = Path(__file__).with_name("migrations")


@contextmanager
def open_state(store: Store) -> Iterator[sqlite3.Connection]:
    """One transaction on the migrated state. It holds the write lock, so that read-then-write is safe."""
    store.prepare()
    try:
        with closing(sqlite3.connect(store.state, timeout=60, isolation_level=None)) as db:
            db.row_factory = sqlite3.Row
            with locked(store.state):
                _migrate(db, store)
            with db:
                db.execute("begin immediate")
                yield db
    except sqlite3.Error as error:
        raise StoreError(f"{store.state} cannot be used: {error}.") from None


def _migrate(db: sqlite3.Connection, store: Store) -> None:
    db.execute("create table if not exists migrations (name text primary key)")
    applied = {row["name"] for row in db.execute("select name from migrations")}
    known = {path.stem: path for path in sorted(_MIGRATIONS.glob("*.sql"))}
    if applied - known.keys():
        raise StoreError(f"{store.state} is from a newer release. Upgrade dataq-dagster. Nothing was changed.")
    for name, path in known.items():
        if name not in applied:
            db.executescript(f"begin; {path.read_text()}; insert into migrations values ('{name}'); commit;")
