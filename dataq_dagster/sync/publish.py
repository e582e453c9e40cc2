"""Publishing all that has landed, with no more work than its changes need."""

from contextlib import ExitStack
from datetime import datetime
from hashlib import blake2b
from pathlib import Path

import duckdb
from msgspec.structs import replace

import dataq_dagster
from dataq_dagster.config import Connection, Settings
from dataq_dagster.model.errors import StoreError
from dataq_dagster.model.inventory import Note
from dataq_dagster.sql.version import PARSER_VERSION
from dataq_dagster.store import generations
from dataq_dagster.store.landing import Landing
from dataq_dagster.store.layout import Store, locked, stamp
from dataq_dagster.store.reader import open_published
from dataq_dagster.store.runs import copy_runs
from dataq_dagster.store.soundness import damaged_files
from dataq_dagster.sync.account import Member
from dataq_dagster.sync.build import build, stamp_dates
from dataq_dagster.sync.compaction import compact
from dataq_dagster.sync.garbage import without_garbage_collection
from dataq_dagster.sync.reading import Readings
from dataq_dagster.sync.results import Progress, PublishResult
from dataq_dagster.sync.saved_replays import SavedReplays

# An upgrade may bring new rules or views. This is read on import, since a process that outlives one runs the old code.
_CODE = (path for kind in ("py", "sql") for path in sorted(Path(dataq_dagster.__file__).parent.rglob(f"*.{kind}")))
_CODE_VERSION = blake2b(b"".join(path.read_bytes() for path in _CODE)).hexdigest()


def publish(
    settings: Settings, now: datetime, *, force: bool = False, progress: Progress | None = None
) -> PublishResult:
    """If no input has changed, the new generation is a copy of the last with its dates moved on."""
    try:
        return _publish(settings, Store(settings.store), now, force, progress)
    except OSError as error:
        raise StoreError(f"{error.filename or settings.store}: {error.strerror or 'cannot be written'}.") from None


def _publish(settings: Settings, store: Store, now: datetime, force: bool, progress: Progress | None) -> PublishResult:
    store.prepare(upgrade=True)
    landings = _landings(settings, store)
    with locked(store.published), ExitStack() as held, without_garbage_collection():
        # A day that landed in mid-build would make the generation disagree with itself.
        for landing, _ in landings:
            held.enter_context(landing.writing("log"))
        members = [_member(*found, now) for found in landings]
        version = _hash((settings.model_dump_json(), PARSER_VERSION, _CODE_VERSION))
        inputs = _inputs(version, store, members)
        unchanged = not force and _published_inputs(store) == inputs
        if not unchanged and compact(settings, store, members):
            members = [_member(*found, now) for found in landings]
            inputs = _inputs(version, store, members)
        generation, parsed, saved = generations.new_id(now), 0, SavedReplays(version, afresh=force)
        with generations.building(store, generation, copy_of=store.published if unchanged else None) as db:
            if not unchanged:
                readings = Readings(store, retry_timeouts=force)
                build(db, settings, members, readings, saved, progress)
                parsed = readings.parsed
            stamp_dates(db, members, generation, now, inputs)
            copy_runs(store, db)
            return replace(_result(db, generation, not unchanged), parsed=parsed, replayed=saved.replayed)


def landed_fingerprint(settings: Settings) -> str:
    """Changes whenever anything lands."""
    landing = Store(settings.store).landing
    paths = sorted(
        path for part in ("connections", "outside") for path in (landing / part).rglob("[!.]*") if path.is_file()
    )
    return _hash([(str(path), stamp(path)) for path in paths])


def _landings(settings: Settings, store: Store) -> list[tuple[Landing, Connection | None]]:
    """Those of the settings' connections, then those of connections that were removed from them."""
    names = {connection.name for connection in settings.connections}
    removed = [(landing, None) for landing in Landing.all_in(store) if landing.origin.name not in names]
    return [*((Landing.of(store, connection), connection) for connection in settings.connections), *removed]


def _member(landing: Landing, connection: Connection | None, now: datetime) -> Member:
    if damaged := damaged_files(landing):
        advice = f"Sync {connection.name} to fetch it again." if connection else "Delete it to publish without it."
        raise StoreError(f"{damaged[0]} is damaged, so nothing was published. {advice}")
    files = landing.log_files()
    with landing.writing("inventory"):
        stamps = [stamp(path) for path in (landing.inventory_file, *files)]
        return Member(landing, connection, landing.inventory(), landing.inventory_at() or now, files, stamps)


def _inputs(version: str, store: Store, members: list[Member]) -> str:
    outside = [
        (path.name, stamp(path)) for path in sorted((store.landing / "outside").rglob("[!.]*")) if path.is_file()
    ]
    landed = [(member.landing.folder.name, member.stamps) for member in members]
    return _hash((version, landed, outside))


def _hash(value: object) -> str:
    return blake2b(repr(value).encode(), digest_size=16).hexdigest()


def _published_inputs(store: Store) -> str | None:
    published = store.published.resolve()
    try:
        # Someone who wrote to the published file has made it unfit to copy.
        if not generations.is_intact(published):
            return None
        with open_published(store) as db:
            return str(db.execute("select inputs from data.generation").fetchall()[0][0])
    except (StoreError, duckdb.Error):
        return None


def _result(db: duckdb.DuckDBPyConnection, generation: str, rebuilt: bool) -> PublishResult:
    views = ("assets", "table_lineage", "column_lineage", "retired_lineage", "left_out_lineage", "problems")
    counts = db.execute("select " + ", ".join(f"(select count(*) from {view})" for view in views)).fetchall()[0]
    outcomes = db.execute(
        "select outcome, sum(statements)::bigint from log_outcomes group by 1 order by 2 desc, 1"
    ).fetchall()
    mistakes = db.execute("select code, reason from problems where code = 'bad_setting' order by reason").fetchall()
    assets, table_edges, column_edges, retired, left_out, problems = counts
    result = PublishResult(generation, rebuilt, assets, table_edges, column_edges, retired, left_out, problems)
    return replace(result, outcomes=dict(outcomes), notes=tuple(Note(*mistake) for mistake in mistakes))
