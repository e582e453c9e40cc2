"""One file of an export as a DuckDB relation."""

import csv
import glob
import io
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import duckdb
import pyarrow as pa

from dataq_dagster.config.connections import ExportFormat
from dataq_dagster.model.engine import literal
from dataq_dagster.model.errors import SourceError
from dataq_dagster.sources.scratch import Scratch, quoted
from dataq_dagster.sources.views import View

MAX_ROW_BYTES = 16_000_000
HEADER_LINES = 50

_FORMATS = {
    **dict.fromkeys((".csv", ".tsv", ".txt"), "csv"),
    **dict.fromkeys((".jsonl", ".ndjson", ".json"), "json"),
    **dict.fromkeys((".parquet", ".pq"), "parquet"),
}
_COMPRESSIONS = {".gz": "gzip", ".zst": "zstd"}
_NULLS = ", ".join(map(literal, ("", r"\N", r"\\N", "NULL", "null")))


@dataclass(frozen=True)
class ExportFile:
    path: Path
    name: str  # within the export

    @property
    def compression(self) -> str | None:
        return _COMPRESSIONS.get(self.path.suffix.lower())

    @property
    def pattern(self) -> str:
        """The path in SQL, where DuckDB would take brackets for a wildcard."""
        return literal(glob.escape(str(self.path)))

    def error(self, problem: str) -> SourceError:
        return SourceError("bad_export", f"{self.name}: {problem}")


@dataclass(frozen=True)
class Rows:
    relation: str
    malformed: int = 0
    first_malformed: int | None = None  # its row in the file


def format_of(path: Path) -> str | None:
    suffixes = [suffix for suffix in map(str.lower, path.suffixes) if suffix not in _COMPRESSIONS]
    return _FORMATS.get(suffixes[-1]) if suffixes else None


def parquet_rows(files: Sequence[ExportFile]) -> Rows:
    return Rows(f"read_parquet([{', '.join(file.pattern for file in files)}], hive_partitioning = false)")


def text_rows(scratch: Scratch, view: View, file: ExportFile, options: ExportFormat) -> Rows | None:
    """Every cell as text, so that no id passes through a float. None for a file with nothing in it."""
    try:
        with io.TextIOWrapper(pa.input_stream(file.path, file.compression), options.encoding) as text:
            head = [line.lstrip("\ufeff") for line in islice(text, HEADER_LINES)]
        if not "".join(head).strip():
            return None
        if format_of(file.path) == "json":
            return _json_rows(scratch, view, file, head)
        return _csv_rows(scratch, view, file, head, options)
    except UnicodeError:
        raise _wrong_encoding(file, options) from None
    except (OSError, csv.Error, duckdb.IOException, duckdb.InvalidInputException):
        raise file.error("it is damaged, cut short or not open to this user. Export it again.") from None


def _wrong_encoding(file: ExportFile, options: ExportFormat) -> SourceError:
    return file.error(f"it is not {options.encoding} text. Save it as that, or set `export_format.encoding`.")


def _csv_rows(scratch: Scratch, view: View, file: ExportFile, head: list[str], options: ExportFormat) -> Rows:
    candidates = [
        (number, separator, next(csv.reader([line[:100_000]], delimiter=separator), []))
        for number, line in enumerate(head)
        for separator in ",;\t|"
    ]
    number, separator, headings = max(candidates, key=lambda candidate: len(view.match(candidate[2])))
    found = view.match(headings)
    if not found:
        raise file.error(
            f"none of its first {HEADER_LINES} lines is a header with {', '.join(view.required).upper()}. "
            "Export it with column names (HEADER = TRUE)."
        )
    cells = ", ".join(f"c{index}: 'varchar'" for index in range(len(headings)))
    picked = ", ".join(
        f"{_cell(headings.index(heading), view.columns[name] == 'sql')} as {name}" for name, heading in found.items()
    )
    scratch.db.execute(f"""
        drop table if exists reject_errors; drop table if exists reject_scans;
        create or replace table cells as select {picked} from read_csv(
            {file.pattern}, columns = {{{cells}}}, auto_detect = false, header = false, skip = {number + 1},
            delim = {literal(separator)}, quote = '"', escape = '"', nullstr = [{_NULLS}],
            encoding = '{options.encoding}', compression = '{file.compression or "none"}',
            max_line_size = {MAX_ROW_BYTES}, buffer_size = {2 * MAX_ROW_BYTES}, store_rejects = true,
            hive_partitioning = false
        )
    """)
    [(malformed, first, undecoded)] = scratch.rows(r"""
        select count(distinct line), min(line), bool_or(error_type = 'INVALID ENCODING')
        from reject_errors where not regexp_full_match(csv_line, '[\s,;|"]*')
    """)
    if undecoded:
        raise _wrong_encoding(file, options)
    return Rows("(from cells where coalesce(*columns(*)) is not null)", malformed, first)


def _cell(index: int, is_sql: bool) -> str:
    return f"c{index}" if is_sql else f"nullif(trim(c{index}), '')"


def _json_rows(scratch: Scratch, view: View, file: ExportFile, head: list[str]) -> Rows:
    start = "".join(head).lstrip()
    layout = "format = 'array'" if start.startswith("[") else "format = 'newline_delimited', ignore_errors = true"
    scratch.db.execute(f"""
        create or replace table objects as select if(json_type(json) = 'OBJECT', json, null) as json
        from read_json_objects(
            {file.pattern}, {layout}, compression = '{file.compression or "uncompressed"}',
            maximum_object_size = {MAX_ROW_BYTES}, hive_partitioning = false
        )
    """)
    keys = [key for (key,) in scratch.rows("select distinct unnest(json_keys(json)) from objects order by all")]
    found = view.match(keys)
    if not found:
        if not scratch.value("select count(*) from objects"):
            return Rows(view.name + " limit 0")
        raise file.error(f"it has no JSON object with {', '.join(view.required).upper()}. Write one object a line.")
    paths = ", ".join(literal(f"$.{quoted(key)}") for key in found.values())
    picked = ", ".join(f"cells[{index}] as {name}" for index, name in enumerate(found, 1))
    scratch.db.execute(f"""
        create or replace table cells as
        select {picked} from (select json_extract_string(json, [{paths}]) as cells from objects where json is not null)
    """)
    [(malformed, first)] = scratch.rows("select count(*), min(rowid) + 1 from objects where json is null")
    scratch.db.execute("drop table objects")
    return Rows("cells", malformed, first)
