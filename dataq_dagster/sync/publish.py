"""Building a generation from all that has landed, and publishing it."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from hashlib import blake2b
from pathlib import Path

import duckdb
from msgspec.structs import replace

import dataq_dagster
from dataq_dagster.config import Settings
from dataq_dagster.lineage.current.definitions import end_spans
from dataq_dagster.lineage.current.links import span
from dataq_dagster.lineage.current.loads import Period
from dataq_dagster.model.errors import StoreError
from dataq_dagster.model.graph import Load
from dataq_dagster.model.log import Window
from dataq_dagster.sql.version import PARSER_VERSION
from dataq_dagster.store import days, generations
from dataq_dagster.store.graph_tables import insert, insert_graph
from dataq_dagster.store.landing import Landing
from dataq_dagster.store.layout import FORMAT, Store, locked, stamp
from dataq_dagster.store.reader import open_published
from dataq_dagster.store.runs import copy_runs
from dataq_dagster.store.soundness import damaged_files
from dataq_dagster.sync.account import Account, Member, by_namespace
from dataq_dagster.sync.compaction import compact
from dataq_dagster.sync.datasets import Datasets
from dataq_dagster.sync.derived import derive
from dataq_dagster.sync.outside import outside_graph
from dataq_dagster.sync.reading import Readings
from dataq_dagster.sync.results import Progress, PublishResult

_REFRESH_SQL = Path(generations.__file__).with_name("refresh.sql")


def publish(
    settings: Settings, now: datetime, *, force: bool = False, progress: Progress | None = None
) -> PublishResult:
    """If no input has changed, the new generation is a copy of the last with its dates moved on."""
    store = Store(settings.store)
    store.prepare()
    with locked(store.published), _without_garbage_collection():
        members = _members(settings, store, now)
        inputs = _inputs(settings, store, members)
        unchanged = not force and _published_inputs(store) == inputs
        generation, parsed = generations.new_id(now), 0
        if not unchanged and compact(settings, store, members):
            members = _members(settings, store, now)
            inputs = _inputs(settings, store, members)
        with generations.building(store, generation, copy_of=store.published if unchanged else None) as db:
            if not unchanged:
                parsed = _build(db, settings, store, members, progress)
            _stamp(db, members, generation, now, inputs)
            copy_runs(store, db)
            return _result(db, generation, not unchanged, parsed)


def landed_fingerprint(settings: Settings) -> str:
    """Changes whenever anything lands."""
    landing = Store(settings.store).landing
    paths = sorted(
        path for part in ("connections", "outside") for path in (landing / part).rglob("[!.]*") if path.is_file()
    )
    return _hash([(str(path), stamp(path)) for path in paths])


def _members(settings: Settings, store: Store, now: datetime) -> list[Member]:
    landings = {connection.name: (Landing.of(store, connection), connection) for connection in settings.connections}
    removed = [(landing, None) for landing in Landing.all_in(store) if landing.origin.name not in landings]
    members = []
    for landing, connection in [*landings.values(), *removed]:
        with landing.writing("log"):
            if damaged := damaged_files(landing):
                raise StoreError(
                    f"{damaged[0]} is damaged, so nothing was published. Sync its connection to fetch it again."
                )
            files = landing.log_files()
        with landing.writing("inventory"):
            stamps = [stamp(path) for path in (landing.inventory_file, *files)]
            members.append(
                Member(landing, connection, landing.inventory(), landing.inventory_at() or now, files, stamps)
            )
    return members


def _inputs(settings: Settings, store: Store, members: list[Member]) -> str:
    outside = [
        (path.name, stamp(path)) for path in sorted((store.landing / "outside").rglob("[!.]*")) if path.is_file()
    ]
    landed = [(member.landing.folder.name, member.stamps) for member in members]
    # An upgrade may bring new rules or views.
    code = sorted(stamp(path) for path in (Path(dataq_dagster.__file__), *generations.schema_files()))
    return _hash((settings.model_dump_json(), PARSER_VERSION, code, landed, outside))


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


def _build(
    db: duckdb.DuckDBPyConnection, settings: Settings, store: Store, members: list[Member], progress: Progress | None
) -> int:
    tables, *views = generations.schema_files()
    db.execute("begin")
    db.execute(tables.read_text())
    readings = Readings(store)
    accounts = {
        namespace: Account(db, namespace, theirs, readings, progress)
        for namespace, theirs in by_namespace(members).items()
    }
    if progress:
        progress("Publishing", 0, None)
    datasets = Datasets(accounts.values())
    graph = outside_graph(settings, datasets.column_names())
    graph.loads = [_while_both_ends_exist(load, accounts) for load in graph.loads]
    for account in accounts.values():
        graph.add(account.graph)
    datasets.add_mentioned(graph)
    datasets.insert_into(db)
    insert_graph(db, graph)
    for account in accounts.values():
        _add_connections(db, account)
    for view in views:
        db.execute(view.read_text())
    derive(db, settings)
    db.execute("commit")
    readings.cache.keep_only(readings.in_use)
    return readings.parsed


def _while_both_ends_exist(load: Load, accounts: dict[str, Account]) -> Load:
    """Rule 4, for lineage that comes from outside the warehouse."""

    def end(namespace: str, name: str) -> Period | None:
        return accounts[namespace].existence.end(name) if namespace in accounts else None

    target_end = end(*load.target)
    links = []
    for link in load.links:
        ending = target_end or end(*link.source)
        links.append(replace(link, spans=end_spans(link.spans, span(ending))) if ending else link)
    spans = end_spans(load.spans, span(target_end)) if target_end else load.spans
    return replace(load, links=tuple(links), spans=spans)


def _add_connections(db: duckdb.DuckDBPyConnection, account: Account) -> None:
    for member in account.members:
        origin, inventory = member.landing.origin, member.inventory
        counts = (inventory.count, inventory.visible, inventory.truncated) if inventory else (None, None, False)
        start, end = account.spans.get(member.name, (None, None))
        compacted = days.compacted_days(member.landing)
        if start and compacted:
            # Compaction keeps no reads, so usage is known only from here on.
            start = max(start, Window.of_days(max(compacted), max(compacted)).end)
        row = (
            origin.name,
            origin.type,
            origin.namespace,
            origin.env,
            member.connection is None,
            None,
            *counts,
            start,
            end,
        )
        insert(db, "connections", [(*row, [])])
        insert(db, "log_outcomes", [(member.name, "compacted", days.rows_removed(member.landing, compacted))])


def _stamp(db: duckdb.DuckDBPyConnection, members: list[Member], generation: str, now: datetime, inputs: str) -> None:
    """All that moves on with a sync that brought nothing new."""
    db.execute("delete from data.log_outcomes where outcome = 'rejected'")
    for member in members:
        checkpoint = member.landing.checkpoint()
        notes = [note.message for note in (*(member.inventory.notes if member.inventory else ()), *checkpoint.notes)]
        listed_at = member.inventory_at if member.inventory else None
        db.execute(
            "update data.connections set inventory_at = ?, notes = ? where name = ?", [listed_at, notes, member.name]
        )
        insert(db, "log_outcomes", [(member.name, "rejected", checkpoint.rejected)])
    db.execute(_REFRESH_SQL.read_text())
    db.execute(
        "insert into data.generation select ?, ?, min(log_start), max(log_end), ?, ?, ? from data.connections",
        [generation, now, FORMAT, PARSER_VERSION, inputs],
    )


def _result(db: duckdb.DuckDBPyConnection, generation: str, rebuilt: bool, parsed: int) -> PublishResult:
    views = ("assets", "table_lineage", "column_lineage", "retired_lineage", "left_out_lineage", "problems")
    counts = db.execute("select " + ", ".join(f"(select count(*) from {view})" for view in views)).fetchall()[0]
    outcomes = db.execute(
        "select outcome, sum(statements)::bigint from log_outcomes group by 1 order by 2 desc, 1"
    ).fetchall()
    assets, table_edges, column_edges, retired, left_out, problems = counts
    return PublishResult(
        generation, rebuilt, assets, table_edges, column_edges, retired, left_out, problems, dict(outcomes), parsed
    )


@contextmanager
def _without_garbage_collection() -> Iterator[None]:
    """The replay makes millions of small objects that all stay in use, and looking through them doubles its time."""
    enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if enabled:
            gc.enable()
