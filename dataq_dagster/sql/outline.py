"""A statement less its expressions. It still names every table, and can often be read when the whole cannot."""

from dataq_dagster.sql.tokens import CLOSING, NUMBER, STRING, Cursor, tokenize

_BEFORE_EXPRESSIONS = frozenset({"SELECT", "WHERE", "HAVING", "QUALIFY", "GROUP BY", "ORDER BY"})
_AFTER_EXPRESSIONS = _BEFORE_EXPRESSIONS | {"FROM", "JOIN", "UNION", "INTERSECT", "MINUS", "INSERT", "INTO", "WITH"}
_NAME_TABLES = frozenset({"SELECT", "FROM", "JOIN", "TABLE", "@"})
_END_A_VALUE = frozenset({NUMBER, STRING, "?", "*", *CLOSING})
_NEED_MORE = frozenset({"AND", "OR", "NOT", "IS", "IN", "LIKE", "ILIKE", "BETWEEN", "AS", "OVER"})
_BEFORE_A_TABLE = frozenset({"FROM", "JOIN", "USING", "LATERAL", "VIEW", "OUTER", "STREAM", "AS"})


def outline(text: Cursor) -> Cursor:
    """Each list of values and each condition becomes a constant plus its subqueries, and table options go."""
    scan, result = text.part(0), text.part(0, 0)
    in_from = False
    while scan:
        word, start = scan.peek(), scan.at
        if word == "(":
            inner = scan.group()
            if in_from and _NAME_TABLES.isdisjoint(inner.words) and _follows_an_option(result):
                result = result.part(0, -1)
            else:
                result += text.part(start, start + 1) + outline(inner) + text.part(scan.at - 1, scan.at)
            continue
        scan.take()
        result += text.part(start, scan.at)
        if word in _BEFORE_EXPRESSIONS or (word == "ON" and in_from):
            result += _subqueries(_take_expressions(scan, is_join=word == "ON"))
        elif word == "SET" and "UPDATE" in result.words:
            result += tokenize("c =", text.dialect) + _subqueries(_take_expressions(scan, is_join=False))
        in_from = word in ("FROM", "JOIN", "USING") or (in_from and word not in _AFTER_EXPRESSIONS)
    return result


def _follows_an_option(before: Cursor) -> bool:
    """As in `FROM t SOME_OPTION (…)`, where two names come in a row."""
    last = before.part(-2)
    return _BEFORE_A_TABLE.isdisjoint(last.words) and last.at_name() and last.part(1).at_name()


def _take_expressions(scan: Cursor, *, is_join: bool) -> Cursor:
    start, words, cases = scan.at, scan.words, 0
    end = len(words)
    for index in scan.outside_brackets():
        word = words[index]
        cases += (word == "CASE") - (word == "END")
        if word == "FROM" and words[index - 1] == "DISTINCT":
            continue
        is_set_operation = word == "EXCEPT" and words[index - 1] != "*"
        if word in _AFTER_EXPRESSIONS or is_set_operation or (is_join and word == ",") or (word, cases) == ("WHEN", 0):
            end = index
            break
    scan.at = end
    last = scan.part(end - 1, end)
    ends_well = last.peek() in _END_A_VALUE or (last.at_name() and last.peek() not in _NEED_MORE)
    if end == start or cases > 0 or not ends_well:
        raise scan.syntax_error()  # The text is unfinished, so tables may be missing.
    return scan.part(start, end)


def _subqueries(expressions: Cursor) -> Cursor:
    result = tokenize("0", expressions.dialect)
    while expressions:
        if expressions.peek() == "(" and expressions.peek(1) in ("SELECT", "WITH"):
            query = outline(expressions.group())
            result += tokenize("+ (", query.dialect) + query + tokenize(")", query.dialect)
        else:
            expressions.take()
    return result
