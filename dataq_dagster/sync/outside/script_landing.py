"""A pipeline's SQL files, without their literals."""

from pathlib import Path

from msgspec import Struct

from dataq_dagster.model.effects import Context
from dataq_dagster.model.errors import SourceError
from dataq_dagster.model.inventory import Note
from dataq_dagster.model.vocabulary import Dialect
from dataq_dagster.sources.text_files import bytes_of, emptied, reading
from dataq_dagster.sql.shapes import scrub
from dataq_dagster.sql.statement import read_statements
from dataq_dagster.sql.version import PARSER_VERSION
from dataq_dagster.sync.outside.landing import digest, files_under

MAX_BYTES = 10_000_000


class Script(Struct, frozen=True):
    version: str
    sql: str
    lines: list[int]  # where each statement starts in the file, since `sql` has lost its comments


class Scripts(Struct):
    files: dict[str, Script] = {}


def read_scripts(given: Path, dialect: Dialect, earlier: Scripts | None, faults: list[Note]) -> Scripts:
    known = earlier.files if earlier else {}
    files = {}
    for name, path in files_under(given, (".sql",)).items():
        try:
            with reading(path):
                text = bytes_of(path, MAX_BYTES).decode("utf-8-sig")
            if name in known and known[name].sql and not text.strip():
                raise emptied(path)
            files[name] = _script(text, dialect, known.get(name))
        except SourceError as error:
            faults.append(Note(error.kind, error.advice))
            if name in known:
                files[name] = known[name]
    return Scripts(files)


def _script(text: str, dialect: Dialect, earlier: Script | None) -> Script:
    version = digest(text, dialect, PARSER_VERSION)
    if earlier and earlier.version == version:
        return earlier
    lines = [statement.line for statement in read_statements(text, Context(dialect), {})]
    # The semicolon marks the text as a script: a lone SET is scrubbed to its very end.
    return Script(version, scrub(f";{text}", dialect).sql.removeprefix(";").lstrip(), lines)
