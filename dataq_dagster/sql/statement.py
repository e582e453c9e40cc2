"""The reader's entry points. None of them raises, whatever the text."""

from msgspec.structs import replace

from dataq_dagster import identity
from dataq_dagster.model.effects import Context, Effect, Opaque, Problem, Reading, Routine, Write
from dataq_dagster.model.inventory import Definition
from dataq_dagster.model.vocabulary import Dialect
from dataq_dagster.sql.guessing import unread
from dataq_dagster.sql.script import ReadStatement, read_text
from dataq_dagster.sql.session import Catalog, Session
from dataq_dagster.sql.tokens import tokenize


def read_statements(sql: str, context: Context, columns: Catalog) -> list[ReadStatement]:
    """Each statement of a script, apart."""
    return read_text(sql, Session(context, columns))


def read_statement(sql: str, context: Context, columns: Catalog) -> Reading:
    """What one entry of a query log does."""
    session = Session(context, columns)
    read = read_text(sql, session)
    return Reading(
        tuple(effect for statement in read for effect in statement.effects),
        tuple(problem for statement in read for problem in statement.problems),
        tuple(session.consulted),
        block=len(read) > 1 or any(statement.in_block for statement in read),
    )


def read_definition(definition: Definition, dialect: Dialect, columns: Catalog) -> Reading:
    """A view's one `Write` or a pipe's one `Routine`. If it cannot be read, an `Opaque`."""
    name = definition.name
    parts = identity.split(name)
    context = Context(dialect, *parts[:-1][-2:]) if len(parts) > 2 else Context(dialect, None, *parts[:-1])
    sql = definition.sql
    if definition.kind == "view" and tokenize(sql[:4000], dialect).peek() not in ("CREATE", "ALTER"):
        mark = '"' if dialect == "snowflake" else "`"
        sql = f"CREATE VIEW {'.'.join(mark + part.replace(mark, mark * 2) + mark for part in parts)} AS {sql}"
    reading = read_statement(sql, context, columns)
    effect: Effect
    if definition.kind == "pipe":
        body = [inner for part in reading.effects for inner in (part.body if isinstance(part, Routine) else [part])]
        effect = Routine("pipe", name, tuple(body))
    elif write := next((effect for effect in reading.effects if isinstance(effect, Write)), None):
        # The text keeps the name that the view was made under, through any rename or clone.
        edges = tuple(replace(edge, target=name) for edge in write.edges) if write.target != name else write.edges
        effect = replace(write, target=name, edges=edges, mode="definition")
    else:
        problems = reading.problems or (Problem("no_query", "The definition holds no query."),)
        sources = [source for effect in reading.effects if isinstance(effect, Opaque) for source in effect.sources]
        return Reading((Opaque(problems[0].reason, name, tuple(sources), rebuilds=True),), problems)
    return Reading((effect,), reading.problems, reading.consulted)


def read_cut(sql: str, context: Context) -> Reading:
    """Text that the warehouse cut short. It may still parse, and would then lack some of its sources."""
    problem = Problem("truncated", "The warehouse cut the statement's text short.")
    return unread(tokenize(sql, context.dialect), Session(context, {}), problem)
