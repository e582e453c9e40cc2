"""The names of stages and of folders in a bucket."""

from dataq_dagster import identity
from dataq_dagster.sql.limits import UnreadableError
from dataq_dagster.sql.session import Session
from dataq_dagster.sql.tokens import STRING, Cursor, tokenize

FILE_FORMATS = frozenset({"delta", "parquet", "csv", "json", "orc", "avro", "text", "binaryfile", "xml", "iceberg"})


def take_location(cursor: Cursor, session: Session) -> str:
    return named_location(cursor.string() if cursor.peek() == STRING else cursor.unspaced(), session)


def named_location(text: str, session: Session) -> str:
    """`@stage/path` as its stage, or a URL as its folder."""
    if not text.startswith("@"):
        if text in ("", "?") or "${" in text or "{{" in text:
            raise UnreadableError("dynamic_name", "A location is only known when the statement runs.")
        return identity.location(text)
    if text.startswith("@~"):
        return identity.stage("~")
    container, of_table, table = text[1:].partition("/")[0].partition("%")
    parts = tokenize(container + table, session.dialect).name()
    return "@" + session.qualify([*parts[:-1], of_table + parts[-1]])
