"""Which literals decide lineage, judged by where they stand. `keys` must hash every literal that gets a role here."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from dataq_dagster.sql.shapes.tokens import LITERAL, Tokens

Role = Literal["value", "name", "location", "sql"]

POSITION = r"[1-9]\d{0,2}"

NAMING_CALLS = frozenset({"IDENTIFIER", "TABLE", "TABLE_CHANGES"})
_FILE_CALLS = frozenset({"READ_FILES", "CLOUD_FILES"})
_ROUTINES = frozenset({"PROCEDURE", "FUNCTION"})
_GROUPINGS = frozenset({"BY", ",", "(", "ROLLUP", "CUBE", "SETS"})
_CLAUSES = frozenset({"SELECT", "FROM", "WHERE", "HAVING", "QUALIFY", "LIMIT", "WINDOW", "VALUES", "SET", ";"})
_OPERATORS = frozenset("+-*/%|:=<>!.")
_FROM_CALLS = frozenset({"TRIM", "SUBSTRING", "SUBSTR", "EXTRACT", "OVERLAY"})
_OPTION_OWNERS = {"URL": "STAGE", "LOCATION": "EXTERNAL", "PATH": "OPTIONS"}
_LANDMARKS = _CLAUSES | _ROUTINES | {*_OPTION_OWNERS.values(), *"()[],", "BY", "LANGUAGE", LITERAL}


@dataclass
class _Bracket:
    """What is known inside a pair of brackets, or outside all of them."""

    opener: str = ""  # the word before it
    argument: int = 0
    takes_positions: bool = False
    holds_pivot_values: bool = False


def literal_roles(tokens: Tokens) -> Iterator[tuple[int, Role]]:
    """The index and role of each literal that may decide lineage."""
    brackets = [_Bracket()]
    statement: set[str] = set()  # its landmarks so far, outside brackets
    words = tokens.words
    for index in [index for index, word in enumerate(words) if word in _LANDMARKS]:
        word, previous, bracket = words[index], words[index - 1] if index else "", brackets[-1]
        if word == LITERAL:
            if role := _role(tokens, index, bracket, statement):
                yield index, role
        elif word == ",":
            bracket.argument += 1
        elif word == "(" or word == "[":
            positions = bracket.takes_positions and word == "(" and previous in _GROUPINGS
            pivot = bracket.holds_pivot_values or (previous == "IN" and bracket.opener == "PIVOT")
            brackets.append(_Bracket(previous, takes_positions=positions, holds_pivot_values=pivot))
        elif word == ")" or word == "]":
            brackets.pop()
            brackets = brackets or [_Bracket()]
        elif word == "BY":
            bracket.takes_positions = previous in ("GROUP", "ORDER", "SORT")
        elif word in _CLAUSES:
            bracket.takes_positions = bracket.holds_pivot_values = False
            if word in ("SELECT", "WHERE", ";"):
                statement.clear()
        elif len(brackets) == 1 and (word, tokens.word(index + 1)) != ("LANGUAGE", "SQL"):
            statement.add(word)


def _role(tokens: Tokens, index: int, bracket: _Bracket, statement: set[str]) -> Role | None:
    before, previous, following = tokens.word(index - 2), tokens.word(index - 1), tokens.word(index + 1)
    text = tokens.texts[index]
    if bracket.holds_pivot_values:
        return "value"
    if text[0].isdigit():
        counts = (bracket.takes_positions and previous in ("BY", ",", "(")) or (before, previous) == ("STACK", "(")
        return "value" if counts and following not in _OPERATORS and re.fullmatch(POSITION, text) else None
    if bracket.opener in NAMING_CALLS and bracket.argument == 0 and previous in ("(", "|"):
        return "name"
    if (before, previous) == ("*", "ILIKE") or (bracket.opener == "NAMED_STRUCT" and bracket.argument % 2 == 0):
        return "name"
    if previous == "IMMEDIATE" or (bracket.opener == "TO_QUERY" and bracket.argument == 0):
        return "sql" if following != "|" and previous != "|" else None
    if previous == "AS" and not statement.isdisjoint(_ROUTINES):
        return "sql" if "LANGUAGE" not in statement else None
    return "location" if _takes_location(before, previous, bracket, statement) else None


def _takes_location(before: str, previous: str, bracket: _Bracket, statement: set[str]) -> bool:
    if previous == "=":
        return _OPTION_OWNERS.get(before) in statement
    if previous == "FROM":
        return before != "DISTINCT" and bracket.opener not in _FROM_CALLS
    if bracket.opener in _FILE_CALLS:
        return bracket.argument == 0
    return previous in ("INTO", "JOIN", "LOCATION", "DIRECTORY") or (previous, bracket.opener) == ("PATH", "OPTIONS")
