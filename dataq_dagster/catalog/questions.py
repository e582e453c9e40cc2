"""What feeds something, what it feeds, and what a change to it would touch."""

from collections import defaultdict
from collections.abc import Iterator
from datetime import datetime
from typing import Generic, TypeVar

from duckdb import DuckDBPyConnection
from msgspec import Struct
from msgspec.structs import astuple

from dataq_dagster.catalog.dates import beyond_the_log
from dataq_dagster.catalog.flow import read_flow
from dataq_dagster.catalog.names import Subject
from dataq_dagster.catalog.reasons import reason
from dataq_dagster.lineage.coverage import OPEN_CAUSES
from dataq_dagster.lineage.flow import Flow, Kind, Node
from dataq_dagster.lineage.traversal import KINDS, Reach, walk_down, walk_tables, walk_up
from dataq_dagster.model.graph import Asset
from dataq_dagster.model.vocabulary import Confidence
from dataq_dagster.model.wording import some

READER_DAYS = 30

Row = TypeVar("Row")


class Answer(Struct, Generic[Row], frozen=True):
    rows: list[Row]
    notes: list[str]  # what could not be seen, so that few rows are not taken for the whole truth


class Related(Struct, frozen=True):
    namespace: str
    name: str
    column: str | None
    kind: Kind
    confidence: Confidence
    distance: int
    reason: str
    path: list[str]  # from the subject to here
    via: Node  # the one before this on the path


class Affected(Related, frozen=True):
    contracts: list[str]
    restricted: bool
    owner: str | None
    read_by: list[str]  # users who queried the table lately, busiest first


def upstream(
    db: DuckDBPyConnection,
    subject: Subject,
    *,
    as_of: datetime | None = None,
    depth: int | None = None,
    see_all: bool = False,
) -> Answer[Related]:
    """The tables that feed a table or a connection, or the columns that feed a column."""
    flow = read_flow(db, _assets(subject), "up", as_of=as_of, see_all=see_all)
    if subject.kind == "column":
        reaches = walk_up(flow, subject.nodes, depth=depth)
    else:
        reaches = walk_tables(flow, subject.nodes, down=False, depth=depth)
    seen = {*subject.nodes, *(reach.node for reach in reaches)}
    notes = [*_standing(db, subject, as_of), *_opaque_origins(db, seen), *_left_out(flow, seen, down=False)]
    return Answer(_related(_reportable(flow, subject, reaches), down=False), notes)


def downstream(
    db: DuckDBPyConnection,
    subject: Subject,
    *,
    as_of: datetime | None = None,
    depth: int | None = None,
    see_all: bool = False,
) -> Answer[Related]:
    """The tables that a table or a connection feeds, or the columns that a column feeds."""
    flow = read_flow(db, _assets(subject), as_of=as_of, see_all=see_all)
    if subject.kind == "column":
        reaches = walk_down(flow, subject.nodes, depth=depth)
    else:
        reaches = walk_tables(flow, subject.nodes, down=True, depth=depth)
    rows = _related(_reportable(flow, subject, reaches), down=True)
    return Answer(rows, _downstream_notes(db, flow, subject, reaches, as_of))


def impact(
    db: DuckDBPyConnection, subject: Subject, *, as_of: datetime | None = None, see_all: bool = False
) -> Answer[Affected]:
    """Each column that a change would touch. One that a column reaches both directly and indirectly has two rows."""
    flow = read_flow(db, _assets(subject), as_of=as_of, see_all=see_all)
    whole = subject.kind != "column"
    starts = [node for asset in _assets(subject) for node in flow.nodes(asset)] if whole else subject.nodes
    reaches = walk_down(flow, starts)

    contracts: dict[tuple[str | None, ...], list[str]] = defaultdict(list)
    for *place, rule in db.execute(
        "select distinct namespace, name, column_name, rule from contracts order by rule"
    ).fetchall():
        contracts[tuple(place)].append(rule)
    restricted = set(db.execute("select namespace, name, column_name from restricted_columns where certain").fetchall())
    owners = {row[:2]: row[2] for row in db.execute("from owners where owner is not null").fetchall()}
    readers = _readers(db, as_of)

    rows = []
    for row in _related(_reportable(flow, subject, reaches, both_kinds=not whole), down=True):
        asset, node = (row.namespace, row.name), (row.namespace, row.name, row.column)
        facts = (contracts.get(node, []), node in restricted, owners.get(asset), readers.get(asset, []))
        rows.append(Affected(*astuple(row), *facts))  # type: ignore[call-arg]
    notes = _downstream_notes(db, flow, subject, reaches, as_of)
    if not whole and not rows and (direct := column_readers(db, subject.nodes[0], as_of)):
        notes.insert(0, f"No load or view uses it, but queries by {some(direct)} read it.")
    return Answer(rows, notes)


_LATELY = f"""
day <= coalesce($at::timestamptz::date, day)
and day > (select least(log_end, $at::timestamptz)::date - {READER_DAYS} from generation)
"""


def column_readers(db: DuckDBPyConnection, node: Node, as_of: datetime | None = None) -> list[str]:
    """Users who lately ran a query that names a column or, with no column, reads the table. `*` names none."""
    sql = f"""
        select coalesce(user_name, 'an unknown user') from data.read_tables
        join data.reads using (shape) left join data.read_shapes using (shape)
        where namespace = $namespace and name = $name and {_LATELY} and ($column::varchar is null or (
            list_contains(column_names, $column) and coalesce(contains(lower(sql), lower($column)), true)
        ))
        group by all order by sum(queries) desc, 1
    """
    return [user for (user,) in db.execute(sql, node._asdict() | {"at": as_of}).fetchall()]


def _readers(db: DuckDBPyConnection, as_of: datetime | None) -> dict[tuple[str, str], list[str]]:
    sql = f"""
        select namespace, name, list(user_name order by queries desc, user_name) from (
            select namespace, name, user_name, sum(queries) as queries from user_usage
            where user_name is not null and {_LATELY} group by all
        ) group by all
    """
    return {(namespace, name): users for namespace, name, users in db.execute(sql, {"at": as_of}).fetchall()}


def _assets(subject: Subject) -> list[Asset]:
    return [node.asset for node in subject.nodes]


def _reportable(flow: Flow, subject: Subject, reaches: list[Reach], *, both_kinds: bool = False) -> list[Reach]:
    """The strongest path to each node. A table's rows are reported only where none of its columns is."""
    own = set() if subject.kind == "connection" else set(subject.nodes)
    kept: dict[object, Reach] = {}
    with_columns = {(reach.node[:2], reach.kind == "opaque") for reach in reaches if reach.node.column}
    for reach in sorted(reaches, key=lambda reach: KINDS.index(reach.kind)):
        node = reach.node
        if (
            node in own
            or Node(*node[:2]) in own
            or (not node.column and (node[:2], reach.kind == "opaque") in with_columns)
        ):
            continue
        if kept.setdefault(node, reach) is not reach and both_kinds and reach.kind == "indirect":
            kept[node, reach.kind] = reach
    return sorted(kept.values(), key=lambda r: (KINDS.index(r.kind), r.distance, r.node.name, r.node.column or ""))


def _related(reaches: list[Reach], *, down: bool) -> list[Related]:
    paths: dict[Reach, list[str]] = {}

    def path(reach: Reach) -> list[str]:
        before = reach.previous and paths.get(reach.previous)
        paths[reach] = [*before, reach.node.label] if before else [step.node.label for step in reach.path()]
        return paths[reach]

    return [
        Related(*r.node, r.kind, r.confidence, r.distance, reason(r, down=down), path(r), r.previous.node)
        for r in reaches
        if r.previous
    ]


def _downstream_notes(
    db: DuckDBPyConnection, flow: Flow, subject: Subject, reaches: list[Reach], as_of: datetime | None
) -> list[str]:
    seen = {*subject.nodes, *(reach.node for reach in reaches)}
    notes = [*_standing(db, subject, as_of), *_left_out(flow, seen, down=True)]
    sql = "select distinct name from coverage where list_contains(?, cause) order by name"
    own = {node.name for node in subject.nodes}
    if tables := [name for (name,) in db.execute(sql, [OPEN_CAUSES]).fetchall() if name not in own]:
        notes.append(f"Columns of {some(tables)} have no known inputs, and may depend on it too. See `dataq coverage`.")
    return notes


def _standing(db: DuckDBPyConnection, subject: Subject, as_of: datetime | None) -> Iterator[str]:
    yield from beyond_the_log(db, as_of)
    if subject.kind != "connection" and as_of is None:
        gone = """
            select not present or (count(column_name) > 0 and not bool_or(column_name = $column))
            from data.datasets left join data.columns using (namespace, name)
            where namespace = $namespace and name = $name group by present
        """
        if db.execute(gone, subject.nodes[0]._asdict()).fetchall() == [(True,)]:
            yield f"{subject.label} no longer exists. Ask about an earlier date to see its lineage."


def _opaque_origins(db: DuckDBPyConnection, seen: set[Node]) -> Iterator[str]:
    places: dict[tuple[str, str], list[str]] = defaultdict(list)
    sql = "select namespace, name, column_name, reason from coverage where class = 'opaque' order by all"
    for namespace, name, column, why in db.execute(sql).fetchall():
        if (namespace, name, column) in seen or (namespace, name, None) in seen:
            places[name, why].append(column)
    for (name, why), columns in places.items():
        yield f"{name} may have more inputs today, for {some(columns)}: {why}."


def _left_out(flow: Flow, seen: set[Node], *, down: bool) -> Iterator[str]:
    reached = {node.asset for node in seen}
    beyond = {
        Node(*far).label
        for asset in (() if flow.see_all else reached)
        for writer in (flow.readers if down else flow.writers)[asset]
        for link in writer.inputs
        if (link.left_out or writer.left_out) and (not down or link.source == asset)
        if (far := writer.target if down else link.source) not in reached
    }
    if beyond:
        yield f"Edges {'to' if down else 'from'} {some(sorted(beyond))} are left out of the graph; --all follows them."
