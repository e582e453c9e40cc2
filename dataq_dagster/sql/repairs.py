"""Rewrites valid SQL that sqlglot rejects or misreads into SQL with the same lineage that it reads well."""

from collections.abc import Callable
from typing import NamedTuple

from sqlglot.tokens import Token, TokenType

from dataq_dagster.sql.tokens import NUMBER, STRING, Cursor, tokenize

_UNITS = frozenset(
    {"YEAR", "QUARTER", "MONTH", "WEEK", "DAY", "HOUR", "MINUTE", "SECOND", "MILLISECOND", "MICROSECOND"}
)
_UNRESERVED = frozenset(
    {"WINDOW", "LIMIT", "OFFSET", "LOCK", "TOP", "FETCH", "OUTER", "RETURNING", "GRANT", "REVOKE", "DROP", "CREATE"}
    | {"ALTER", "INSERT", "VALUES", "LIKE", "CUBE", "ROLLUP", "IF", "ROLLBACK", "GLOB", "XOR", "QUALIFY", "DESCRIBE"}
)
_BEFORE_A_NAME = frozenset({*",(=<>+-*/", "||", "SELECT", "GROUP BY", "ORDER BY", "PARTITION BY", "WHERE", "AND", "OR"})
_AFTER_A_NAME = frozenset({*",)=<>", "", "||", "::", "FROM", "AS", "IS", "ASC", "DESC", "GROUP BY", "ORDER BY"})


class _Edit(NamedTuple):
    """Put `sql` in place of the tokens from the one that called for it up to `end`."""

    end: int
    sql: str = ""


def repaired(text: Cursor) -> Cursor:
    result, scan, kept = text.part(0, 0), text.part(0), 0
    for index in [index for index, word in enumerate(text.words) if word in _REPAIRS]:
        scan.at = index + 1
        if index >= kept and (edit := _REPAIRS[text.words[index]](scan)):
            result += text.part(kept, index)
            result += _placed(tokenize(edit.sql, text.dialect), text.tokens[index])
            kept = edit.end
    result += text.part(kept)
    return result


def with_keywords_as_names(text: Cursor) -> list[Token]:
    """The tokens, with each keyword that stands where only a name can made a name."""
    tokens, words = list(text.tokens), ["", *text.words, ""]
    for index, (token, before, word, after) in enumerate(zip(text.tokens, words, words[1:], words[2:], strict=False)):
        in_path = before in (".", ":") or (after == "." and token.end + 1 == tokens[index + 1].start)
        stands_alone = word in _UNRESERVED and before in _BEFORE_A_NAME and after in _AFTER_A_NAME
        is_window_call = (word, after) == ("WINDOW", "(")
        if word.isidentifier() and (in_path or stands_alone or is_window_call):
            tokens[index] = Token(TokenType.VAR, token.text, token.line, token.col, token.start, token.end)
    return tokens


def _placed(new: Cursor, old: Token) -> Cursor:
    for token in new.tokens:
        token.start, token.end = old.start, old.end
    return new


def _interval(scan: Cursor) -> _Edit | None:
    """`INTERVAL '1 day' due`: the alias would be taken for a unit."""
    return _Edit(scan.at) if scan.peek() == STRING and scan.peek(1).removesuffix("S") not in _UNITS else None


def _from_first(scan: Cursor) -> _Edit | None:
    """`NTH_VALUE(…) FROM FIRST`"""
    is_direction = scan.peek() in ("FIRST", "LAST") and scan.peek(1) in ("IGNORE", "RESPECT", "OVER")
    return _Edit(scan.at + 1) if is_direction else None


def _into_variables(scan: Cursor) -> _Edit | None:
    """`SELECT a, b INTO :x, :y`"""
    if scan.peek() != ":" and scan.peek(1) not in (",", "FROM"):
        return None
    scan.until("FROM")
    return _Edit(scan.at)


def _table_argument(scan: Cursor) -> _Edit | None:
    """`f(TABLE(t))`"""
    if scan.peek() != "(" or scan.peek(1) in ("SELECT", "WITH") or "(" in (name := scan.group()).words:
        return None
    written = scan.sql[name.tokens[0].start : name.tokens[-1].end + 1]
    return _Edit(scan.at, f"(SELECT * FROM {written})")


def _version(scan: Cursor) -> _Edit | None:
    """`t@v3` and `t@20240101000000000`"""
    is_version = scan.peek() == NUMBER or (scan.peek().startswith("V") and scan.peek()[1:].isdigit())
    return _Edit(scan.at + 1) if is_version and scan.dialect == "databricks" else None


def _table_options(scan: Cursor) -> _Edit | None:
    """`FROM t WITH ('key' = 'value')` and `FROM t RESAMPLE(…)`"""
    if scan.peek() != "(" or (scan.words[scan.at - 1] == "RESAMPLE" and scan.peek(1) != "USING"):
        return None
    scan.group()
    return _Edit(scan.at)


def _watermark(scan: Cursor) -> _Edit | None:
    """`FROM STREAM t WATERMARK ts DELAY OF INTERVAL 1 MINUTE`"""
    scan.until("DELAY", "FROM", "WHERE")
    if not scan.accept("DELAY", "OF", "INTERVAL"):
        return None
    while scan.peek() in (NUMBER, STRING) or scan.peek().removesuffix("S") in _UNITS:
        scan.take()
    return _Edit(scan.at)


def _recursion_limit(scan: Cursor) -> _Edit | None:
    """`WITH RECURSIVE r MAX RECURSION LEVEL 10 AS`"""
    return _Edit(scan.at) if scan.accept("RECURSION", "LEVEL", NUMBER) else None


_REPAIRS: dict[str, Callable[[Cursor], _Edit | None]] = {
    "INTERVAL": _interval,
    "FROM": _from_first,
    "INTO": _into_variables,
    "TABLE": _table_argument,
    "@": _version,
    "WITH": _table_options,
    "RESAMPLE": _table_options,
    "WATERMARK": _watermark,
    "MAX": _recursion_limit,
}
