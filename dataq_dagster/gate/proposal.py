"""Proposed SQL, read as a connection would run it."""

import hmac
import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import chain

import msgspec
from msgspec import Struct

from dataq_dagster import identity
from dataq_dagster.analysis import analyze
from dataq_dagster.config import Connection, Settings, SnowflakeConnection
from dataq_dagster.gate.records import SqlFile
from dataq_dagster.lineage.change import Outcome, Rehearsal
from dataq_dagster.model.effects import Context, Effect, Opaque, Routine, Write
from dataq_dagster.model.errors import DataQError
from dataq_dagster.model.graph import Asset
from dataq_dagster.sql.shapes import scrub

# These move no data, so they have no effects; they are known by their words.
_LIFTS = r"\b(?:unset|drop) (?:all )?(?:tags?|mask|row filter|(?:masking|row access|projection|aggregation) polic\w+)\b"
_ON_A_POLICY = re.compile(r"^(?:drop|alter|create or (?:replace|alter)) (?:(?:masking|row access) policy|tag)\b")


class Scope(Struct, frozen=True):
    """Where the user says that the SQL runs."""

    connection: str | None = None
    database: str | None = None
    schema: str | None = None


class Proposal(Struct, frozen=True):
    connection: Connection
    context: Context
    files: Sequence[SqlFile]
    outcomes: list[Outcome]
    obstacles: list[str]
    recognised: int  # how many of the connection's tables it names

    def change_id(self, secret: str) -> str:
        """Of the exact text, literals included, and where it runs. Keyed, so that it cannot be used to guess them."""
        content = msgspec.json.encode([self.connection.namespace, self.context, [f.sql.strip() for f in self.files]])
        return hmac.new(secret.encode(), content, "sha256").hexdigest()[:20]

    def scrubbed(self) -> tuple[SqlFile, ...]:
        return tuple(SqlFile(file.name, scrub(file.sql, self.context.dialect).sql) for file in self.files)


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
    return best


def lifted_protections(files: Sequence[SqlFile], restricted_tables: set[str]) -> Iterator[str]:
    """The statements, already scrubbed, that change a policy or a tag which may guard restricted data."""
    short_names = {identity.split(name)[-1].lower() for name in restricted_tables}
    for statement in chain.from_iterable(file.sql.split(";") for file in files) if short_names else ():
        words = " ".join(statement.lower().split())
        named = any(re.search(rf"(?<![\w$]){re.escape(name)}(?![\w$])", words) for name in short_names if name in words)
        if _ON_A_POLICY.match(words) or (named and re.search(_LIFTS, words)):
            yield statement.strip()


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
    rehearsal, obstacles = Rehearsal(published), []
    for file in files:
        analysis = analyze(
            file.sql, dialect=context.dialect, database=context.database, schema=context.schema, tables=rehearsal.tables
        )
        rehearsal.play(analysis.effects)
        found = [f"{file.name}:{problem.line or 1}: {problem.reason}" for problem in analysis.problems]
        obstacles += found or [f"{file.name}: {reason}" for reason in _unreadable(analysis.effects)]
    return Proposal(connection, context, files, rehearsal.outcomes(), obstacles, len(rehearsal.recognised))


def _unreadable(effects: Sequence[Effect]) -> Iterator[str]:
    for effect in effects:
        match effect:
            case Opaque(reason=reason):
                yield reason
            case Write(complete=False, target=target):
                yield f"A table that feeds {target} cannot be named from the text."
            case Routine(body=body):
                yield from _unreadable(body)
