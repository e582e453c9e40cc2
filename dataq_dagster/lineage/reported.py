"""Joining what the warehouse reports of a statement with what its text says."""

from collections.abc import Sequence
from hashlib import blake2b

from msgspec.structs import replace

from dataq_dagster.model.effects import ColumnEdge, Create, Effect, Opaque, Read, Reading, Write
from dataq_dagster.model.log import Reported
from dataq_dagster.model.vocabulary import Dialect


def with_reports(reading: Reading, reports: Sequence[Reported], dialect: Dialect) -> Reading:
    """The text tells more, so it stands where it was read in full and agrees. Otherwise the report does."""
    writes = {report.target: report for report in reports if report.target}
    named = {effect.target for effect in reading.effects if isinstance(effect, Write | Opaque)}
    parsed = reading.effects
    # Databricks does not log the default schema, so a text that names another target was resolved wrongly.
    if writes and not reading.block and named.isdisjoint(writes) and (dialect == "databricks" or named <= {None}):
        parsed = ()

    effects: list[Effect] = []
    for effect in parsed:
        report = writes.pop(effect.target, None) if isinstance(effect, Write | Opaque) and effect.target else None
        effects.append(_reconciled(effect, report, dialect) if report else effect)
    if not parsed or dialect == "databricks":
        created = {effect.name for effect in parsed if isinstance(effect, Create)}
        effects += [_as_write(report) for report in writes.values() if report.sources or report.target not in created]
    if (
        not effects
        or all(isinstance(effect, Opaque) and effect.target is None for effect in effects)
        or (
            len(effects) == 1
            and isinstance(effects[0], Read)
            and not effects[0].deletes_from
            and dialect == "databricks"
        )
    ):
        effects = [_as_read(report) for report in reports] or effects

    explained = bool(reports) and not any(isinstance(effect, Opaque) for effect in effects)
    return replace(reading, effects=tuple(effects), problems=() if explained else reading.problems)


def _reconciled(parsed: Effect, report: Reported, dialect: Dialect) -> Effect:
    reported = _as_write(report)
    if isinstance(parsed, Opaque):
        if not report.sources:
            return parsed
        return replace(reported, mode="rebuild" if parsed.rebuilds else reported.mode)
    assert isinstance(parsed, Write)
    misnamed = dialect == "databricks" and not set(report.sources) <= {*parsed.sources, parsed.target}
    if misnamed and parsed.confidence != "verified":
        kept = tuple(edge for edge in parsed.edges if edge.kind == "indirect" and edge.source in report.sources)
        return replace(reported, mode=parsed.mode, template=parsed.template, edges=reported.edges + kept)
    if misnamed:
        # The report can see through a function or a view of the session, and the text cannot.
        parsed = replace(parsed, sources=tuple(dict.fromkeys(parsed.sources + report.sources)))
    whole = parsed.confidence == "verified" and parsed.written is not None and not parsed.untraced
    if (whole and not misnamed) or not reported.edges:
        return parsed
    covered = {edge.target_column for edge in reported.edges}
    described = {(edge.source, edge.source_column, edge.target_column): edge for edge in parsed.edges}
    edges = [
        replace(described.get((edge.source, edge.source_column, edge.target_column), edge), confidence="verified")
        for edge in reported.edges
    ]
    edges += [edge for edge in parsed.edges if edge.target_column not in covered and edge.confidence == "verified"]
    return replace(
        parsed,
        sources=tuple(dict.fromkeys(parsed.sources + report.sources)),
        edges=tuple(edges),
        written=tuple(dict.fromkeys((*(parsed.written or ()), *(reported.written or ())))),
        untraced=tuple(column for column in parsed.untraced if column not in covered),
        confidence="verified",
    )


def _as_write(report: Reported) -> Write:
    assert report.target
    edges = tuple(
        ColumnEdge(column.source, column.source_column, report.target, column.target_column, "direct", "transformation")
        for column in report.columns
        if column.target_column
    )
    mapping = sorted((edge.source_column, edge.target_column) for edge in edges)
    return Write(
        target=report.target,
        sources=report.sources,
        mode="rebuild" if report.rebuilds else "append",
        template=blake2b(repr(mapping).encode(), digest_size=8).hexdigest(),
        edges=edges,
        written=tuple(dict.fromkeys(edge.target_column or "" for edge in edges)) or None,
        # No reported source may mean constants, or a read that the warehouse cannot follow.
        complete=bool(report.sources),
        confidence="verified" if report.sources else "opaque",
    )


def _as_read(report: Reported) -> Read:
    return Read(report.sources, tuple((column.source, column.source_column) for column in report.columns))
