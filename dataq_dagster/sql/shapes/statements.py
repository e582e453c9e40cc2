"""What a statement's words alone tell: whether it only reads, and where it holds a secret that is not a string."""

import re
from collections.abc import Iterator

from dataq_dagster.model.vocabulary import Dialect
from dataq_dagster.sql.shapes.tokens import LITERAL, STRING_PLACEHOLDER, Tokens

_QUERIES = frozenset({"SELECT", "WITH", "VALUES", "("})
_HARMLESS = frozenset({"SHOW", "DESC", "DESCRIBE", "EXPLAIN", "LIST", "LS", "USE", "SET", "UNSET", "GRANT", "REVOKE"})
_WRITING = frozenset({"INSERT", "UPDATE", "DELETE", "MERGE", "COPY", "CREATE", "CALL", "PROCEDURE", "INTO"})
_SEPARATORS = frozenset({";", "->>"})
_SECRET_OPTION = re.compile(r"PASSWORD|SECRET|TOKEN|CREDENTIAL|KEY|COMMENT")

STATEMENT_STARTS = (_QUERIES | _HARMLESS | _WRITING) | {
    *("ALTER", "BEGIN", "COMMIT", "DECLARE", "DROP", "EXECUTE", "REPLACE", "ROLLBACK", "START", "TRUNCATE", "UNDROP")
}


def _statements(words: list[str]) -> Iterator[tuple[int, int]]:
    ends = [] if _SEPARATORS.isdisjoint(words) else [index for index, word in enumerate(words) if word in _SEPARATORS]
    start = 0
    for end in [*ends, len(words)]:
        if start < end:
            yield start, end
        start = end + 1


def only_reads(words: list[str]) -> bool:
    return bool(words) and all(_only_reads(words[start:end]) for start, end in _statements(words))


def _only_reads(words: list[str]) -> bool:
    if words[0] in _HARMLESS or words[:2] == ["ALTER", "SESSION"]:
        return "AUTOCOMMIT" not in words
    if words[0] not in _QUERIES or not _WRITING.isdisjoint(words):
        return False
    if words[0] != "WITH":
        return True
    depth = 0  # Cut text may stop before the INSERT that its WITH leads to.
    for word in words:
        if word == "(":
            depth += 1
        elif word == ")":
            depth -= 1
        elif word == "SELECT" and depth == 0:
            return True
    return False


def blank_bare_secrets(tokens: Tokens, dialect: Dialect) -> None:
    """Snowflake takes a password as a name, and Databricks takes a setting's value with no quotes at all."""
    words = tokens.words
    rest: set[int] = set()
    for start, end in _statements(words):
        if words[start] == "SET" and dialect == "databricks" and tokens.word(start + 1) not in ("VAR", "VARIABLE"):
            value = words.index("=", start, end) + 1 if "=" in words[start:end] else end
            if value < end and "SELECT" not in words[value:end]:
                # A connection string has semicolons of its own. Only in a block does a statement follow.
                rest.update(range(value + 1, end if start else len(words)))
                _blank(tokens, value)
                if not start:
                    break
        elif words[start] in ("CREATE", "ALTER", "COPY"):
            for index in range(start + 2, end):
                if words[index] in ("AS", "SELECT", "CHECK"):
                    break
                is_value = words[index - 1] == "=" and "(" not in words[index : index + 2]
                if is_value and _SECRET_OPTION.search(words[index - 2]):
                    _blank(tokens, index)
    tokens.drop(rest)


def _blank(tokens: Tokens, index: int) -> None:
    if tokens.words[index] not in (LITERAL, "TRUE", "FALSE"):
        tokens.texts[index], tokens.words[index] = STRING_PLACEHOLDER, LITERAL
