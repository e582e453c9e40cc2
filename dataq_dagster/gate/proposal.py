"""Proposed SQL, read as a connection would run it."""

import hmac
import re
from collections.abc import Iterator, Mapping, Sequence

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from dataq_dagster import identity
from dataq_dagster.config import Connection, Settings, SnowflakeConnection
from dataq_dagster.gate.records import SqlFile
from dataq_dagster.lineage.gate.outcome import Outcome
from dataq_dagster.lineage.gate.phrases import Statement
from dataq_dagster.lineage.gate.rehearsal import Rehearsal
from dataq_dagster.model.effects import Context, Create, Effect, Opaque, Routine, Write
from dataq_dagster.model.errors import DataQError
from dataq_dagster.model.graph import Asset
from dataq_dagster.sql.shapes import scrub
from dataq_dagster.sql.statement import read_statements

_GAPS = frozenset({"unknown_columns", "unnamed_column"})
_CREATE_OR_ALTER = re.compile(r"create\s+or\s+alter\b", re.IGNORECASE)


class Scope(Struct, frozen=True):
    """Where the user says that the SQL runs."""

    connection: str | None = None
    database: str | None = None
    schema: str | None = None


class Proposal(Struct):
    connection: Connection
    context: Context
    files: Sequence[SqlFile]
    scrubbed: list[SqlFile] = []
    statements: list[Statement] = []
    outcomes: list[Outcome] = []
    obstacles: list[str] = []  # what could not be read
    gaps: list[str] = []  # what was read, and needs columns that the catalog lacks
    assumed_schema: str | None = None  # the default, if neither the user nor the SQL has named it
    recognised: int = 0  # how many of the connection's tables it names

    def change_id(self, secret: str) -> str:
        """Of the exact text, literals included, and where it runs. Keyed, so that it cannot be used to guess them."""
        content = msgspec.json.encode([self.connection.namespace, self.context, [f.sql.strip() for f in self.files]])
        return hmac.new(secret.encode(), content, "sha256").hexdigest()[:20]


def read_proposal(
    settings: Settings, files: Sequence[SqlFile], scope: Scope, columns: Mapping[Asset, Sequence[str]]
) -> Proposal:
    """Unless a connection is named, it is the one whose tables the SQL names."""
    connections = [settings.connection(scope.connection)] if scope.connection else settings.connections
    if not connections:
        raise DataQError("The settings have no connection, so there is no dialect in which to read the SQL.")
    places = {(connection.namespace, _context(connection, scope)): connection for connection in reversed(connections)}
    proposals = [_read(connection, context, files, columns) for (_, context), connection in reversed(places.items())]
    best = max(proposals, key=lambda proposal: (proposal.recognised, not proposal.obstacles))
    for rival in proposals:
        differs = (rival.connection.namespace, rival.outcomes) != (best.connection.namespace, best.outcomes)
        if differs and rival.recognised == best.recognised > 0:
            names = f"{best.connection.name} or {rival.connection.name}"
            raise DataQError(f"The SQL could be meant for {names}. Choose one with --connection.")
    named = scope.schema or any(re.search(rf"\b{best.context.schema}\b", f.sql, re.IGNORECASE) for f in best.scrubbed)
    return best if named else replace(best, assumed_schema=best.context.schema)


def _context(connection: Connection, scope: Scope) -> Context:
    def stored(part: str | None) -> str | None:
        return part and identity.fold(part.strip('"`'), connection.dialect, quoted=part.startswith('"'))

    database = connection.stored_database if isinstance(connection, SnowflakeConnection) else None
    schema = "PUBLIC" if connection.dialect == "snowflake" else "default"
    return Context(connection.dialect, stored(scope.database) or database, stored(scope.schema) or schema)


def _read(
    connection: Connection, context: Context, files: Sequence[SqlFile], columns: Mapping[Asset, Sequence[str]]
) -> Proposal:
    """Each file starts in the default schema, and sees the tables that the files before it leave."""
    published = {asset.name: names for asset, names in columns.items() if asset.namespace == connection.namespace}
    rehearsal, proposal = Rehearsal(published), Proposal(connection, context, files)
    for file in files:
        texts = []
        for statement in read_statements(file.sql, context, rehearsal.tables):
            texts.append(scrub(statement.sql, context.dialect).sql.rstrip("; "))
            rehearsal.play(
                _as_replacement(statement.effects) if _CREATE_OR_ALTER.match(texts[-1]) else statement.effects
            )
            proposal.statements.append(Statement(statement.sql, texts[-1]))
            faults = [problem.reason for problem in statement.problems if problem.code not in _GAPS]
            gaps = [problem.reason for problem in statement.problems if problem.code in _GAPS]
            place = f"{file.name}:{statement.line}"
            proposal.obstacles += [f"{place}: {reason}" for reason in faults or _unreadable(statement.effects)]
            proposal.gaps += [f"{reason} ({texts[-1][:80]})" for reason in gaps]
        proposal.scrubbed.append(SqlFile(file.name, ";\n".join(texts)))
    proposal.outcomes, proposal.recognised = rehearsal.outcomes(), len(rehearsal.recognised)
    return proposal


def _as_replacement(effects: Sequence[Effect]) -> list[Effect]:
    """CREATE OR ALTER drops the columns that it does not list."""
    return [replace(effect, if_not_exists=False) if isinstance(effect, Create) else effect for effect in effects]


def _unreadable(effects: Sequence[Effect]) -> Iterator[str]:
    for effect in effects:
        match effect:
            case Opaque(reason=reason):
                yield reason
            case Write(complete=False, target=target):
                yield f"A table that feeds {target} cannot be named from the text."
            case Routine(body=body):
                yield from _unreadable(body)
