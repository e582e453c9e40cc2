"""Reads statements in order, each in the state that the ones before it left."""

from collections.abc import Iterator
from itertools import accumulate
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from dataq_dagster.model.effects import Call, Effect, Opaque, Problem, Reading, Routine
from dataq_dagster.sql.blocks import body_start, routine_kind, steps
from dataq_dagster.sql.guessing import is_query, likely_effect
from dataq_dagster.sql.limits import MAX_CHARACTERS, MAX_NESTING, UnreadableError
from dataq_dagster.sql.session import Session
from dataq_dagster.sql.statements.base import Statement
from dataq_dagster.sql.statements.dispatch import read_plain
from dataq_dagster.sql.statements.objects import take_kind
from dataq_dagster.sql.tokens import BROKEN, STRING, Cursor, tokenize
from dataq_dagster.sql.variables import assign, constant, with_names
from dataq_dagster.sql.workers import guarded_map

_SAFE_TOKENS, _SAFE_NESTING = 1000, 12  # Anything smaller can neither overflow the stack nor take long.
_MAX_LEVELS = 20  # of SQL inside a string inside SQL
_NESTING = {"(": 1, "[": 1, "{": 1, "CASE": 1, ")": -1, "]": -1, "}": -1, "END": -1}
_ROUTINE_KINDS: dict[str, Literal["procedure", "task", "pipe"]] = {
    "PROCEDURE": "procedure",
    "TASK": "task",
    "PIPE": "pipe",
}


class ReadStatement(Struct, frozen=True):
    """A plain statement, or the definition of a routine. `sql` is as written, literals included."""

    line: int
    sql: str
    effects: tuple[Effect, ...]
    problems: tuple[Problem, ...]
    in_block: bool = False


def read_script(script: Cursor, session: Session, level: int = 0, first_line: int = 1) -> Iterator[ReadStatement]:
    line, counted = first_line, 0
    for step in steps(script):
        tokens = step.cursor.tokens
        line += script.sql.count("\n", counted, tokens[0].start)
        counted = max(counted, tokens[0].start)
        if step.assigns:
            assign(step.cursor, session, certain=not step.conditional)
            continue
        for read in _read_step(step.cursor, session, level, line):
            effects = (
                tuple(replace(effect, conditional=True) for effect in read.effects)
                if step.conditional
                else read.effects
            )
            yield replace(read, effects=effects, in_block=read.in_block or step.in_block)


def _read_step(text: Cursor, session: Session, level: int, line: int) -> list[ReadStatement]:
    sql = text.sql[text.tokens[0].start : text.tokens[-1].end + 1]
    try:
        if len(sql) > MAX_CHARACTERS:
            raise UnreadableError("too_long", f"The statement has more than {MAX_CHARACTERS:,} characters.")
        if level > _MAX_LEVELS:
            raise UnreadableError("too_deep", f"SQL is quoted inside SQL more than {_MAX_LEVELS} times over.")
        if text.words[-1] == BROKEN:
            raise UnreadableError("syntax", "A quote or comment is never closed.")
        if text.accept("EXECUTE", "IMMEDIATE"):
            return _execute(text, session, level, line)
        if kind := routine_kind(text):
            reading = _routine(text, kind, session, level, line)
        else:
            text = with_names(text, session)
            reading = _read_guarded(text, session)
    except UnreadableError as error:
        reading = unread(text, session, Problem(error.code, error.reason))
    for effect in reading.effects:
        session.learn(effect)
    problems = tuple(replace(problem, line=problem.line or line) for problem in reading.problems)
    return [ReadStatement(line, sql, reading.effects, problems)]


def unread(text: Cursor, session: Session, problem: Problem) -> Reading:
    return Reading(() if is_query(text) else (likely_effect(text, session, problem.reason),), (problem,))


def _read_guarded(text: Cursor, session: Session) -> Reading:
    if "".join(text.words[:3]) == "<REDACTED>":
        raise UnreadableError("redacted", "The warehouse redacted the statement's text.")
    if text.words.count("(") != text.words.count(")") and text.peek() not in ("PUT", "GET", "!"):
        raise UnreadableError("syntax", "The statement's parentheses do not pair up.")
    nesting = max(accumulate(_NESTING[word] for word in text.words if word in _NESTING), default=0)
    if nesting > MAX_NESTING:
        raise UnreadableError("too_deep", f"The statement nests more than {MAX_NESTING} levels deep.")
    if len(text.words) <= _SAFE_TOKENS and nesting <= _SAFE_NESTING:
        return _read_plain(session, text)
    [reading] = guarded_map(_read_plain, [text], shared=session, on_failure=lambda _, why: unread(text, session, why))
    session.consulted |= dict.fromkeys(reading.consulted)
    return reading


def _read_plain(session: Session, text: Cursor) -> Reading:
    statement, asked = Statement(text, session), len(session.consulted)
    try:
        effects = read_plain(statement)
    except UnreadableError as error:
        return unread(text, session, Problem(error.code, error.reason))
    except RecursionError:
        return unread(text, session, Problem("too_deep", "The statement nests too deeply."))
    except Exception:  # sqlglot fails in many ways on odd input, and its messages quote the text.
        return unread(text, session, Problem("syntax", "The statement is not SQL that can be read."))
    return Reading(tuple(effects), tuple(statement.problems), tuple(session.consulted)[asked:])


def _execute(text: Cursor, session: Session, level: int, line: int) -> list[ReadStatement]:
    if text.peek() == "FROM":
        raise UnreadableError("dynamic_sql", "EXECUTE IMMEDIATE runs a file, whose SQL is not in sight.")
    sql = constant(text.until("USING", "INTO"), session, joined=False)
    if sql is None:
        raise UnreadableError("dynamic_sql", "EXECUTE IMMEDIATE runs SQL that is built when it runs.")
    return list(read_script(tokenize(sql, session.dialect), session, level + 1, line))


def _routine(text: Cursor, kind: str, session: Session, level: int, line: int) -> Reading:
    start = body_start(text)
    if kind not in _ROUTINE_KINDS or (start is None and text.peek() == "ALTER"):
        return _read_guarded(text, session) if kind == "PIPE" else Reading()
    header, body = with_names(text.part(0, start), session), text.part(start or len(text.words))
    anonymous = header.take().text.upper() == "WITH"
    if not anonymous:
        take_kind(header)
        header.accept("IF")
        header.accept("NOT")
        header.accept("EXISTS")
    parts = header.name()
    name = session.qualify(parts)
    language = header.after("LANGUAGE")
    if (language and language.peek() != "SQL") or not body:
        reason = f"The body of {name} is not SQL, or not in sight."
        effects, problems = [Opaque(reason)], [Problem("other_language", reason)]
    else:
        inner = session.branch()
        # A body's short names resolve where the routine lives, unless it runs with its caller's rights.
        if session.dialect == "snowflake" and len(parts) > 1 and header.after("CALLER") is None:
            inner.use(parts[:-1], "schema")
        line += text.sql.count("\n", text.tokens[0].start, body.tokens[0].start)
        if body.peek() == STRING:
            body = tokenize(body.string(), session.dialect)
        else:
            line -= text.sql.count("\n", 0, body.tokens[0].start)
        read = list(read_script(body, inner, level + 1, line))
        effects = [effect for statement in read for effect in statement.effects]
        problems = [problem for statement in read for problem in statement.problems]
    routine = Routine(_ROUTINE_KINDS[kind], name, tuple(effects))
    return Reading((routine, Call(name)) if anonymous else (routine,), tuple(problems))
