"""Judging proposed SQL against the published generation, which it only reads."""

from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta
from functools import partial
from pathlib import Path

from duckdb import DuckDBPyConnection
from msgspec.structs import replace

from dataq_dagster import identity
from dataq_dagster.catalog.coverage import opaque_columns
from dataq_dagster.catalog.flow import read_columns, read_declared_marks, read_flow
from dataq_dagster.catalog.readers import queried_by
from dataq_dagster.config import Settings
from dataq_dagster.gate.inputs import read_sql
from dataq_dagster.gate.proposal import Proposal, Scope, read_proposal
from dataq_dagster.gate.records import CheckResult, Judgement, Review
from dataq_dagster.gate.reviews import apply_reviews
from dataq_dagster.gate.signs import signs_of
from dataq_dagster.lineage.coverage import OPEN_CAUSES
from dataq_dagster.lineage.findings import Finding
from dataq_dagster.lineage.gate import Gate, Published
from dataq_dagster.lineage.patterns import NamePatterns, Owners
from dataq_dagster.lineage.restricted import spread
from dataq_dagster.lineage.traversal import walk_down
from dataq_dagster.model.errors import DataQError
from dataq_dagster.model.graph import Asset
from dataq_dagster.model.wording import counted, some
from dataq_dagster.store import audit
from dataq_dagster.store.layout import Store
from dataq_dagster.store.reader import open_published
from dataq_dagster.sync.health import last_successful_sync

Columns = dict[Asset, list[str]]


def judge(
    settings: Settings, paths: Sequence[Path], scope: Scope, now: datetime, tests: Sequence[CheckResult] = ()
) -> Judgement:
    """The verdict on the files as one change. It is audited if there is a store, and the files can be opened."""
    store = Store(settings.store)
    try:
        files = [read_sql(path) for path in paths]
        with open_published(store) as db:
            columns = read_columns(db)
            proposal = read_proposal(settings, files, scope, columns)
            [(generation,)] = db.execute("select id from generation").fetchall()
            judgement = Judgement(
                change=proposal.change_id(store.hash_key()),
                at=now,
                verdict="could_not_judge",
                generation=generation,
                connection=proposal.connection.name,
                files=tuple(proposal.scrubbed),
                obstacles=(*_staleness(settings, now), *proposal.obstacles),
                tests=tuple(tests),
            )
            if not judgement.obstacles:
                judgement = _examined(db, settings, judgement, proposal, columns)
                judgement = apply_reviews(judgement, audit.read_events(store, Review), now)
    except DataQError as error:
        return Judgement(change=None, at=now, verdict="could_not_judge", obstacles=(str(error),))
    audit.append(store, judgement)
    return judgement


def _staleness(settings: Settings, now: datetime) -> Iterator[str]:
    synced = last_successful_sync(settings)
    if synced is None:
        yield "A connection has never synced successfully. Run `dataq sync`; `dataq health` says what is failing."
    elif now - synced > timedelta(hours=settings.stale_after_hours):
        yield (
            f"The store is stale: its last successful sync was at {synced:%Y-%m-%d %H:%M} UTC, more than "
            f"{settings.stale_after_hours:g} hours ago (stale_after_hours). Run `dataq sync`."
        )


def _examined(
    db: DuckDBPyConnection, settings: Settings, judgement: Judgement, proposal: Proposal, columns: Columns
) -> Judgement:
    # Marks come from today's settings, not the generation's, so that a new restriction needs no sync to count.
    namespace = proposal.connection.namespace
    declared = read_declared_marks(db, settings, columns)
    touched = [identity.locate(namespace, name) for outcome in proposal.outcomes for name in outcome.tables()]
    flow = read_flow(db, [*touched, *(node.asset for node in declared)], see_all=True)
    marks = spread(flow, declared)
    patterns = NamePatterns(settings.restricted)
    published = Published(namespace, flow, marks, patterns, opaque_columns(db, *OPEN_CAUSES), partial(queried_by, db))

    gates = [Gate(published, outcome) for outcome in proposal.outcomes]
    findings = [finding for gate in gates for finding in gate.findings()]
    findings += _unknown_tables(proposal, columns)
    findings += [Finding("unseen", gap, (f"gap {gap}",)) for gap in proposal.gaps]
    for statement in proposal.lifted_protections({node.name for node in marks}):
        message = f"It changes a policy or tag that may guard restricted data: {statement}"
        findings.append(Finding("protection_lifted", message, (f"lift {statement}",)))
    for test in judgement.tests:
        if test.status == "failed":
            findings.append(Finding("failed_test", f"The test {test.name} failed.", (f"test {test.name}",)))

    unmatched = [
        text for text in settings.restricted if not any(_fits(text, node.name, node.column) for node in declared)
    ]
    notes = [f"`restricted` lists {some(unmatched)}, which no known column fits."] if unmatched else []
    unnamed = sorted({node.name for node, _ in opaque_columns(db, "unnamed_input")})
    if unnamed and any(gate.changed_restricted_columns() for gate in gates):
        notes.append(
            f"The writer of {some(unnamed)} also reads a table that cannot be named, which could be on the path."
        )
    return replace(
        judgement,
        findings=_routed(db, settings, findings),
        notes=(*notes, *_notes(published, proposal)),
        edges=tuple(dict.fromkeys(edge for gate in gates for edge in gate.edges)),
        signs=signs_of(db, namespace, proposal.outcomes),
    )


def _fits(pattern: str, table: str, column: str | None) -> bool:
    return bool(NamePatterns([pattern]).columns(table, [column or ""]))


def _unknown_tables(proposal: Proposal, columns: Columns) -> Iterator[Finding]:
    """An unknown table may be a restricted one, named from the wrong schema or missing from the inventory."""
    for name in dict.fromkeys(name for outcome in proposal.outcomes for name in outcome.unknown_tables):
        ending = f".{identity.split(name)[-1].lower()}"
        alike = [asset.name for asset in columns if asset.name.lower().endswith(ending)]
        advice = f" If it means {some(alike)}, name it in full or give --database and --schema." if alike else ""
        message = f"{name} is not known to {proposal.connection.name}, so what it holds and feeds is not either."
        yield Finding("unseen", message + advice, (f"table {name}",))


def _routed(db: DuckDBPyConnection, settings: Settings, findings: list[Finding]) -> tuple[Finding, ...]:
    """Each finding once, with its owner."""
    named = Owners(settings.owners)
    listed = {row[:2]: row[2] for row in db.execute("select namespace, name, owner from datasets").fetchall()}
    distinct: dict[object, Finding] = {}
    for finding in findings:
        owner = finding.table and (named.of(finding.table.name) or listed.get(finding.table.asset))
        distinct.setdefault((finding.message, finding.keys), replace(finding, owner=owner))
    return tuple(distinct.values())


def _notes(published: Published, proposal: Proposal) -> Iterator[str]:
    """What is worth a look, though it holds nothing."""
    if not proposal.statements:
        yield "The files hold no statements."
    for outcome in proposal.outcomes:
        for node in (published.node(*place) for place in outcome.retyped):
            below = {reach.node for reach in walk_down(published.flow, [node]) if reach.node.column}
            if below:
                yield f"The new type of {node.label} may affect {counted(len(below), 'column')}; see `dataq impact`."
        for node in (published.node(*place) for place in outcome.lost if place[1]):
            if any(node.column in (writer.written or ()) for writer in published.flow.writers[node.asset]):
                yield f"A current load writes {node.label}, and has to change with it."
        for write in outcome.writes:
            if not identity.is_table(write.target):
                yield f"Data from {some(write.sources)} leaves the warehouse for {write.target}."
