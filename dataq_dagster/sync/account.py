"""One account's part of a generation: its landed log and inventories, replayed."""

from collections import defaultdict
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

import duckdb

from dataq_dagster.config import Connection
from dataq_dagster.lineage.current.assembly import Assembly
from dataq_dagster.lineage.current.definitions import Definitions
from dataq_dagster.lineage.current.exclusions import LeftOut
from dataq_dagster.lineage.current.existence import Existence
from dataq_dagster.lineage.current.known import Known, Sighting
from dataq_dagster.lineage.current.links import Linker
from dataq_dagster.lineage.current.plans import Plan, plan
from dataq_dagster.lineage.current.premises import Premises
from dataq_dagster.lineage.current.replay import Replay
from dataq_dagster.lineage.current.steady import steady_shapes
from dataq_dagster.lineage.current.tracing import Tracer
from dataq_dagster.model.effects import Reading, Transaction
from dataq_dagster.model.graph import Graph
from dataq_dagster.model.inventory import Definition
from dataq_dagster.model.landed import LandedInventory
from dataq_dagster.model.vocabulary import Dialect
from dataq_dagster.store.account_log import AccountLog
from dataq_dagster.store.graph_tables import insert
from dataq_dagster.store.landing import Landing
from dataq_dagster.store.usage import add_usage
from dataq_dagster.sync.reading import Readings, definition_text, shape_id
from dataq_dagster.sync.results import Progress
from dataq_dagster.sync.saved_replays import SavedReplays
from dataq_dagster.sync.tracing import trace_all


@dataclass(frozen=True)
class Member:
    """A connection with all that it has landed. One that the settings no longer name has no `connection`."""

    landing: Landing
    connection: Connection | None
    inventory: LandedInventory | None
    inventory_at: datetime
    files: list[Path]
    stamps: list[str]

    @property
    def name(self) -> str:
        return self.landing.origin.name


def by_namespace(members: list[Member]) -> dict[str, list[Member]]:
    accounts = defaultdict(list)
    for member in members:
        accounts[member.landing.origin.namespace].append(member)
    return accounts


def dialect_of(landing: Landing) -> Dialect:
    return "snowflake" if landing.origin.type == "snowflake" else "databricks"


def known_to(members: list[Member]) -> Known:
    # A removed connection's inventory is frozen, so it yields to any that is still read.
    read = [member for member in members if member.connection and member.inventory] or members
    return Known(
        [
            Sighting(m.name, m.inventory, m.inventory_at, m.connection.covers if m.connection else lambda _: False)
            for m in read
            if m.inventory
        ]
    )


def plans_of(rows: Mapping[int, int], readings: Readings) -> dict[int, Plan]:
    """For each shape, given its row in the cache."""
    return {shape: plan(readings.outline(row), shape) for shape, row in rows.items()}


def arrange(log: AccountLog, plans: Mapping[int, Plan], *, every_row: bool = False) -> None:
    idle = [
        shape
        for shape, found in plans.items()
        if found.actions and all(isinstance(a, Transaction) for a in found.actions)
    ]
    log.arrange(
        [shape for shape, found in plans.items() if found.encloses], idle, [] if every_row else steady_shapes(plans)
    )


class Account:
    def __init__(
        self,
        db: duckdb.DuckDBPyConnection,
        namespace: str,
        members: list[Member],
        cache: Path,
        readings: Readings,
        saved: SavedReplays,
        progress: Progress | None,
    ) -> None:
        self.namespace, self.members = namespace, members
        self.known = known = known_to(members)
        dialect = dialect_of(members[0].landing)
        log = AccountLog(db, dialect, {member.name: member.files for member in members}, cache / "overlaps.json")
        shapes = log.shapes
        rows = readings.ensure(shapes, log.texts, known.columns, progress)
        plans = plans_of({shape: row for shape, row in rows.items() if not shapes[shape]}, readings)

        if progress:
            progress("Replaying the log", 0, None)
        # DuckDB works in the other thread while Python works in this one.
        with ThreadPoolExecutor(1) as meanwhile:
            arranged = meanwhile.submit(arrange, log, plans)
            targets = {shape: found.puts[0].target for shape, found in plans.items() if found.puts}
            read = readings.cache.take(rows.values())
            last_reads = meanwhile.submit(add_usage, db, namespace, shape_id(namespace), read, targets)
            premises = Premises(plans, known, LeftOut([member.connection for member in members if member.connection]))
            earlier = saved.load(cache / "replay.pickle", premises)
            arranged.result()
            replayer = saved.replay(cache / "replay.pickle", earlier, log, premises)
            self.replay = Replay(replayer, known, log.end)

        self.tracer = Tracer(self.replay, readings.read)
        self.existence = Existence(self.replay, last_reads.result())
        linker = Linker(namespace, self.replay, self.tracer, self.existence)
        assembly = Assembly(namespace, self.replay, self.tracer, self.existence, linker, readings.sql)
        self.graph: Graph = assembly.graph(trace_all(assembly, readings))
        reader = _definition_reader(known, dialect, readings, progress)
        Definitions(namespace, self.graph, self.replay, self.existence, linker, reader).apply()
        insert(db, "log_outcomes", ((*outcome, rows) for outcome, rows in self.replay.outcomes.items()))
        insert(db, "log_outcomes", ((connection, "duplicate", rows) for connection, rows in log.duplicates.items()))


def _definition_reader(
    known: Known, dialect: Dialect, readings: Readings, progress: Progress | None
) -> Callable[[Definition], Reading]:
    """Reads all the inventories' definitions now, on every core."""
    inventories = [sighting.inventory for sighting in known.sightings]
    definitions = [found for inventory in inventories for found in inventory.definitions]
    definitions += [past.definition for inventory in inventories for past in inventory.past_definitions]
    texts = {definition: definition_text(definition, dialect) for definition in definitions}
    by_id = {text.id: text for text in texts.values()}
    readings.ensure(by_id, lambda missing: map(by_id.__getitem__, missing), known.columns, progress)
    return lambda definition: readings.read(texts[definition].id, known.columns)
