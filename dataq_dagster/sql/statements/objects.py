"""CREATE, ALTER, DROP and USE, for all that is not the content of a table."""

from copy import copy

from dataq_dagster import identity
from dataq_dagster.model import effects
from dataq_dagster.model.effects import Effect, Level
from dataq_dagster.sql.statements.base import Statement, unsupported
from dataq_dagster.sql.statements.tables import is_constraint, read_create_table
from dataq_dagster.sql.tokens import STRING, Cursor

_MODIFIERS = frozenset(
    {"OR", "REPLACE", "ALTER", "REFRESH", "SECURE", "LOCAL", "GLOBAL", "TEMP", "TEMPORARY", "VOLATILE", "TRANSIENT"}
    | {"PRIVATE", "RECURSIVE", "MATERIALIZED", "DYNAMIC", "EXTERNAL", "ICEBERG", "HYBRID", "EVENT", "STREAMING"}
    | {"LIVE", "INCREMENTAL", "INTERACTIVE", "SCOPED", "FORCE", "READ", "ONLY", "LAZY", "FOREIGN"}
)
_NOT_COLUMNS = frozenset(
    {"ROW", "SEARCH", "CLUSTERING", "PARTITION", "AGGREGATION", "JOIN", "DATA", "STORAGE", "ALL", "FEATURE", "FILES"}
)


def take_kind(cursor: Cursor) -> list[str]:
    """Take the words up to and including the kind of object, as in `OR REPLACE SECURE VIEW`."""
    words = []
    while word := cursor.accept_any(_MODIFIERS):
        words.append(word)
    return [*words, cursor.take().text.upper()]


def read_create(statement: Statement) -> list[Effect]:
    cursor = statement.cursor
    words = [cursor.words[cursor.at - 1], *take_kind(cursor)]
    if words[-1] in ("TABLE", "VIEW"):
        return read_create_table(statement, words)
    cursor.accept("IF", "NOT", "EXISTS")
    if words[-1] == "STREAM":
        name = statement.name()
        source = cursor.after("ON") or cursor.after("CLONE") or cursor.rest()
        is_stage = cursor.after("ON") is not None and take_kind(source)[-1] == "STAGE"
        return [effects.Stream(name, "@" * is_stage + statement.session.qualify(source.name()))]
    if words[-1] == "STAGE":
        return [effects.Stage("@" + statement.name(), _url(cursor))]
    if (level := _container(words[-1], cursor)) is None:
        return []
    parts, before = cursor.name(), copy(statement.session)
    if cursor.dialect == "snowflake":
        statement.session.use(parts, level)
    name = before.qualify(parts, level)
    made: list[Effect] = [effects.Drop(name, level)] if "REPLACE" in words else []
    if original := cursor.after("CLONE"):
        made.append(effects.CloneAll(before.qualify(original.name(), level), name, level))
    return made


def read_alter(statement: Statement) -> list[Effect]:
    cursor = statement.cursor
    words = take_kind(cursor)
    level = _level(words[-1], cursor)
    if level is None:
        return []
    cursor.accept("IF", "EXISTS")
    if (words[-1] == "VIEW" and cursor.after("AS", "SELECT")) or (words[-1] == "VIEW" and cursor.after("AS", "WITH")):
        return read_create_table(statement, words)
    sigil = "@" if words[-1] == "STAGE" else ""
    name = sigil + statement.name(level)
    if cursor.accept("RENAME", "TO"):
        return [effects.Rename(name, sigil + _new_name(statement, name, level), level)]
    if cursor.accept("SWAP", "WITH"):
        return [effects.Swap(name, statement.name(level), level)]
    if sigil:
        return [effects.Stage(name, url)] if (url := _url(cursor)) else []
    if cursor.peek() == "EXCHANGE" or cursor.accept("REPLACE", "COLUMNS"):
        raise unsupported("This kind of ALTER TABLE")
    change = _column_changes(cursor, name) if words[-1] in ("TABLE", "VIEW") else None
    return [change] if change and change != effects.AlterColumns(name) else []


def read_drop(statement: Statement) -> list[Effect]:
    cursor = statement.cursor
    effect = effects.Undrop if cursor.words[cursor.at - 1] == "UNDROP" else effects.Drop
    kind = take_kind(cursor)[-1]
    if (level := _level(kind, cursor)) is None:
        return []
    cursor.accept("IF", "EXISTS")
    return [
        effect("@" * (kind == "STAGE") + statement.session.qualify(item.name(), level), level)
        for item in cursor.items()
    ]


def read_rename(statement: Statement) -> list[Effect]:
    statement.cursor.expect("TABLE")
    renames: list[Effect] = []
    for item in statement.cursor.items():
        old = statement.session.qualify(item.name())
        item.expect("TO")
        renames.append(effects.Rename(old, statement.session.qualify(item.name())))
    return renames


def read_use(statement: Statement) -> list[Effect]:
    cursor = statement.cursor
    if cursor.peek(1) and cursor.peek() in ("ROLE", "WAREHOUSE", "SECONDARY"):
        return []
    level = _container(cursor.take().text.upper(), cursor) if cursor.peek(1) not in ("", ".") else None
    parts = [cursor.string().lower()] if cursor.peek() == STRING and cursor.dialect == "databricks" else cursor.name()
    names_database = len(parts) == 1 and cursor.dialect == "snowflake"
    statement.session.use(parts, level or ("database" if names_database else "schema"))
    return []


def _container(kind: str, cursor: Cursor) -> Level | None:
    if kind == "DATABASE" and cursor.peek() == "ROLE" and cursor.peek(1):
        return None
    if kind == "CATALOG":
        return "database" if cursor.dialect == "databricks" else None
    if kind == "DATABASE" and cursor.dialect == "snowflake":
        return "database"
    return "schema" if kind in ("SCHEMA", "DATABASE", "NAMESPACE") else None


def _level(kind: str, cursor: Cursor) -> Level | None:
    if kind in ("TABLE", "VIEW", "STREAM", "STAGE"):
        return "table"
    return "pipe" if kind == "PIPE" else _container(kind, cursor)


def _new_name(statement: Statement, old: str, level: Level) -> str:
    """Snowflake moves a table to the session's schema unless told another. Databricks leaves it where it is."""
    parts = statement.cursor.name()
    if statement.session.dialect == "databricks" or not statement.session.schema:
        parts = [*identity.split(old)[: -len(parts)], *parts]
    return statement.session.qualify(parts, level)


def _url(cursor: Cursor) -> str | None:
    value = cursor.after("URL", "=")
    return identity.location(url) if value and value.peek() == STRING and "://" in (url := value.string()) else None


def _column_changes(cursor: Cursor, table: str) -> effects.AlterColumns | None:
    action = cursor.accept_any(("ADD", "DROP", "RENAME", "ALTER", "MODIFY", "CHANGE"))
    explicit = cursor.accept_any(("COLUMN", "COLUMNS"))
    if not action or (
        not explicit and (cursor.peek() in _NOT_COLUMNS or is_constraint(cursor) or cursor.peek() == "UNIQUE")
    ):
        return None
    columns: list[tuple[str, Cursor]] = []
    _skip_existence_test(cursor)
    for item in (cursor.group() if cursor.peek() == "(" else cursor).items():
        item.accept(action)
        item.accept("COLUMN")
        _skip_existence_test(item)
        if item.at_name() and not is_constraint(item) and len(path := item.name()) == 1:  # not a struct's field
            columns.append((path[0], item))
    names = tuple(name for name, _ in columns)
    if action == "ADD":
        return effects.AlterColumns(table, added=names)
    if action == "DROP":
        return effects.AlterColumns(table, dropped=names)
    if action == "RENAME":
        return effects.AlterColumns(
            table, renamed=tuple((old, rest.identifier()) for old, rest in columns if rest.accept("TO"))
        )
    other_changes = ("SET", "UNSET", "DROP", "COMMENT", "NOT", "NULL", "FIRST", "AFTER", "SYNC")
    retyped = [name for name, rest in columns if rest.accept("SET", "DATA") or rest.peek() not in other_changes]
    return effects.AlterColumns(table, retyped=tuple(retyped))


def _skip_existence_test(cursor: Cursor) -> None:
    if not cursor.accept("IF", "EXISTS"):
        cursor.accept("IF", "NOT", "EXISTS")
