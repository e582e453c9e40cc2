"""DuckDB expressions that group log rows, so that Python scrubs each shape about once.

A key hashes a row's text less the literals and comments that surely have no bearing on its shape. Hashing too much
only costs time, so each row takes the cheapest of three ways that is safe for it:

- plain text is split at its literals in one pass, with no capture group, since those double RE2's time;
- text with positions, inner comments or unusual names takes a second pass that steps over what must stay;
- text in which a string may decide lineage is hashed whole.
"""

from dataq_dagster.model.engine import literal
from dataq_dagster.model.vocabulary import Dialect
from dataq_dagster.sql.shapes.locations import LOCATION_START
from dataq_dagster.sql.shapes.roles import POSITION
from dataq_dagster.sql.shapes.tokens import LINE_COMMENT, NAME_QUOTE, NUMBER, STRING_QUOTES

_COMMENT_BODY = r"(?:[^*]|\*+[^*/])*\*+/"
_FLAT_COMMENT = r"/\*(?:[^*/]|\*+[^*/]|/+[^*/])*\*+/"  # holds no other, so both dialects end it in the same place
_END = "\x01"


def shape_key_sql(column: str, dialect: Dialect) -> str:
    """A UBIGINT for the SQL text in `column`. Texts with equal keys have equal fingerprints."""
    first_comments = literal(rf"^(?:{_comment(dialect)}\s*)+")
    text = f"""case when starts_with({column}, '/*') or starts_with({column}, '--')
        then regexp_replace({column}, {first_comments}, '') else {column} end"""
    # Whatever is not plain swallows the rest of the text, the end mark included, and so leaves an empty last piece.
    pieces = f"regexp_split_to_array({text} || {literal(_END + '.')}, {literal(_plain_pattern(dialect))})"
    careful = f"""case when regexp_matches({column}, {literal(_deciding_pattern(dialect))}) then hash({column}, 1)
        else hash(regexp_replace({column}, {literal(_careful_pattern(dialect))}, '\\1\\2\\3\\4''', 'g'), 2) end"""
    quote = NAME_QUOTE[dialect]
    simple_names = rf"(?i)(?:[^{quote}]|{quote}[a-z_]\w*(?: [a-z_]\w*)*{quote})*"
    return f"""case
        when contains({column}, '{quote}') and not regexp_full_match({column}, {literal(simple_names)}) then {careful}
        else list_transform([{pieces}], lambda pieces: if(pieces[-1] = '', {careful}, hash(pieces)))[1] end"""


def call_arguments_sql(column: str, dialect: Dialect) -> str:
    """What follows the procedure's name in a CALL, less comments and spacing. It is null for any other statement."""
    gap, quote = _gap(dialect), NAME_QUOTE[dialect]
    name = f"{quote}[^{quote}]*{quote}"
    call = rf"(?is)^{gap}call\b"
    noise = rf"(?s)({_string(dialect)}|{name}|\$\$.*?\$\$)|{_comment(dialect)}|[\s;]+"
    tidy = f"regexp_replace({column}, {literal(noise)}, '\\1', 'g')"
    arguments = rf"(?is)^call(?:identifier\([^)]*\)|{name}|[^(])*\((.*)\)"
    return f"case when regexp_matches({column}, {literal(call)}) then regexp_extract({tidy}, {literal(arguments)}, 1) end"


def _comment(dialect: Dialect) -> str:
    return rf"(?:{_FLAT_COMMENT}|{LINE_COMMENT[dialect]}[^\r\n]*(?:[\r\n]|\z))"


def _gap(dialect: Dialect) -> str:
    """Everything that may stand between two tokens, and a little more."""
    return rf"(?:[^!-~]|/\*{_COMMENT_BODY}|{LINE_COMMENT[dialect]}[^\r\n]*(?:[\r\n]|\z))*"


def _string(dialect: Dialect) -> str:
    return "(?:" + "|".join(rf"{q}(?:[^{q}\\]|\\.|{q}{q})*{q}" for q in STRING_QUOTES[dialect]) + ")"


def _literal_list(dialect: Dialect) -> str:
    item = rf"\s*(?:{_string(dialect)}|-?{NUMBER[dialect]})\s*"
    return rf"{item}(?:,{item})*\)"


def _deciding_strings(dialect: Dialect) -> str:
    """Words that give a string a role in `roles`, and strings that are locations."""
    gap, quotes = _gap(dialect), f"[{STRING_QUOTES[dialect]}]"
    words = r"\b(?:pivot|immediate|to_query|named_struct|procedure|function|identifier|table_changes)\b"
    return rf"{words}|\btable{gap}\(|\*{gap}ilike|{quotes}[^\s'\"]{{0,5}}\\|{quotes}{LOCATION_START[dialect]}"


def _deciding_pattern(dialect: Dialect) -> str:
    """Text that is hashed whole: a string in it may decide lineage, or only Python can tell where its tokens end."""
    hard = r"(?:^|[^\w.'])@|'@|\w://" if dialect == "snowflake" else rf"\br['\"]|/\*(?:[^*]|\*+[^*/])*\**/\*"
    return rf"(?is){_deciding_strings(dialect)}|\$\$|{hard}"


def _plain_pattern(dialect: Dialect) -> str:
    """What plain text is split at. No literal in it touches a word, which tells a literal's place from a list's."""
    quotes = f"[{STRING_QUOTES[dialect]}]"
    last_comment = rf"\s*(?:{_FLAT_COMMENT}|{LINE_COMMENT[dialect]}[^\r\n]*)\s*{_END}"
    positions = rf"\bby\b(?:\s*\d|[^(){STRING_QUOTES[dialect]}]*(?:\(|{quotes}|,\s*\d))|\bstack\b"
    not_plain = rf"{_deciding_strings(dialect)}|{positions}|\b\w+{quotes}|[$@]|[^\t\n\r -~{_END}]|{_END}.."
    literals = rf"\b\s+in\s*\({_literal_list(dialect)}|{_string(dialect)}|\b{NUMBER[dialect]}"
    return rf"(?is){last_comment}|(?:{not_plain}).*|{literals}|(?:{quotes}|/\*|{LINE_COMMENT[dialect]}).*"


def _careful_pattern(dialect: Dialect) -> str:
    """Each match is replaced by its groups and a quote."""
    quote, quotes = NAME_QUOTE[dialect], f"[{STRING_QUOTES[dialect]}]"
    position = rf"(?:\bby|[,(]){_gap(dialect)}{POSITION}(?:\.\d|e[+-]?\d|\w)*"
    stays = rf"{quote}[^{quote}]*{quote}?|(?:\$|[^\x00-\x7f])[\w$.]*|{position}"
    comments = rf"(/\*){_COMMENT_BODY}|({LINE_COMMENT[dialect]})[^\r\n]*"
    literals = rf"{_string(dialect)}|{quotes}.*|\b{NUMBER[dialect]}"
    return rf"(?is)(\bin\s*\(){_literal_list(dialect)}|({stays})|{comments}|{literals}"
