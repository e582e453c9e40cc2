"""Files into a view: each value is read as its kind, and each row that is of no use is counted."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import groupby

import pyarrow as pa
import pyarrow.parquet as pq

from dataq_dagster.config.connections import ExportFormat
from dataq_dagster.model.inventory import Note
from dataq_dagster.sources.export.files import ExportFile, Rows, format_of, parquet_rows, text_rows
from dataq_dagster.sources.export.values import Values
from dataq_dagster.sources.scratch import Scratch, typed
from dataq_dagster.sources.views import View


def load_files(scratch: Scratch, view: View, files: Sequence[ExportFile], options: ExportFormat) -> None:
    parquet = []
    for file in files:
        if format_of(file.path) is None:
            raise file.error("DataQ reads .csv, .tsv, .jsonl and .parquet. Save it as one of those, or move it away.")
        if format_of(file.path) == "parquet":
            parquet.append(file)
        elif rows := text_rows(scratch, view, file, options):
            scratch.add(view, _usable_rows(scratch, view, file, rows, options))
    linked = []
    for _, group in groupby(parquet, _parquet_schema):
        first, *others = group
        label = replace(first, name=f"{first.name} and the {len(others)} files after it") if others else first
        linked.append(_usable_rows(scratch, view, label, parquet_rows([first, *others]), options))
    if linked:
        scratch.link(view, linked)


def _parquet_schema(file: ExportFile) -> pa.Schema:
    try:
        return pq.read_schema(file.path)
    except (OSError, pa.ArrowException):
        raise file.error("it is not a whole Parquet file, or not open to this user. Export it again.") from None


def _usable_rows(scratch: Scratch, view: View, file: ExportFile, rows: Rows, options: ExportFormat) -> str:
    types = scratch.types(rows.relation)
    found = view.match(types)
    if lacking := view.lacks(types):
        raise file.error(f"it has no column {', '.join(lacking).upper()}. Export it with the view's own column names.")
    values = Values(scratch, file, rows.relation, options)
    read = {name: values.read(heading, types[heading], view.columns[name]) for name, heading in found.items()}
    query = typed(view, rows.relation, read)
    needed = [name for name in view.required if view.columns[name] != "sql"]
    usable = " and ".join(f"{name} is not null" for name in needed) or "true"
    counts = ["count(*)", f"count(*) filter ({usable})", *(f"count({name})" for name in needed)]
    [(total, kept, *filled)] = scratch.rows(f"select {', '.join(counts)} from ({query})")

    causes = [
        f"{total - n:,} with no readable {name.upper()}" for name, n in zip(needed, filled, strict=True) if n < total
    ]
    if rows.malformed:
        causes.append(f"{rows.malformed:,} malformed, the first at row {rows.first_malformed:,}")
    if causes and not kept:
        raise file.error(f"none of its rows can be used: {'; '.join(causes)}. Export it again.")
    if causes:
        rejected = total - kept + rows.malformed
        scratch.rejected[view] += rejected
        message = f"{file.name}: rejected {rejected:,} of {total + rows.malformed:,} rows: {'; '.join(causes)}."
        scratch.notes.append(Note("rejected_rows", message))
    if "execution_status" in view.columns and "execution_status" not in found:
        message = f"{file.name} has no EXECUTION_STATUS, so a statement with no error message counts as a success."
        scratch.notes.append(Note("no_status", message))
    return f"from ({query}) where {usable}" if causes else query
