"""Hands a run of tokens to sqlglot's parser."""

from sqlglot import exp
from sqlglot.errors import ParseError

from dataq_dagster.sql.limits import UnreadableError
from dataq_dagster.sql.repairs import repaired
from dataq_dagster.sql.tokens import Cursor, grammar, tokenize


def parse(cursor: Cursor, *, prefix: str = "", suffix: str = "") -> exp.Expr:
    """The tree of what is left in `cursor`. `prefix` and `suffix` make a statement of a fragment."""
    text = cursor.rest()
    if prefix or suffix:
        text = tokenize(prefix, cursor.dialect) + text + tokenize(suffix, cursor.dialect)
    tokens = repaired(text).tokens
    # Backtracking builds nodes again, so a budget of nodes stops a parse that would take exponential time.
    parser = grammar(cursor.dialect).parser(max_nodes=50_000 + 100 * len(tokens))
    try:
        trees = parser.parse(tokens, cursor.sql)
    except ParseError as error:
        raise _unreadable(error) from None
    if len(trees) != 1 or trees[0] is None:
        raise cursor.syntax_error()
    return trees[0]


def parse_query(cursor: Cursor) -> exp.Expr:
    tree = parse(cursor, prefix="SELECT * FROM" if cursor.accept("TABLE") else "")
    if not isinstance(tree, exp.Query | exp.Values):
        raise cursor.syntax_error()
    return tree


def parse_expressions(cursor: Cursor) -> list[exp.Expr]:
    return parse(cursor, prefix="SELECT").expressions


def _unreadable(error: ParseError) -> UnreadableError:
    if "Maximum number of AST nodes" in str(error):
        return UnreadableError("too_complex", "The statement nests in a way that would take too long to read.")
    return UnreadableError("syntax", "The statement is not SQL that can be read.")
