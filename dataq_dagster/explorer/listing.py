"""A selection as rows, for the page and for a spreadsheet."""

import csv
import io
from collections.abc import Callable, Sequence
from datetime import datetime

from msgspec import Struct

from dataq_dagster.catalog.questions import Affected
from dataq_dagster.explorer.network import Edge
from dataq_dagster.explorer.selection import Selection
from dataq_dagster.lineage.flow import Node

Cell = Node | str | int | datetime | None
"""A `Node` is a table, which the page links to."""

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r", "\n")


class Listing(Struct):
    header: list[str]
    rows: list[list[Cell]]


def list_rows(selection: Selection, prose: Callable[[str], str]) -> Listing:
    """What a change would touch, else the edges. `prose` is applied to the sentences."""
    if selection.address.view == "impact" and selection.subject:
        header = ["table", "column", "kind", "confidence", "distance", "contracts", "restricted", "reason", "path"]
        return Listing(header, [_affected(row, prose) for row in selection.answer if isinstance(row, Affected)])

    edges = selection.edges
    header = ["source", "target", "kind", "confidence", "producer", "latest_run"]
    if selection.path:
        edges = [edge for edge in selection.path.edges if selection.tables.keys() >= set(edge.pair)]
        header = ["source", "source_column", "target", "target_column", *header[2:]]
    elif selection.address.retired:
        header += ["retired_at", "reason"]
    ordered = sorted(edges, key=lambda edge: (max(map(selection.tables.__getitem__, edge.pair)), edge.pair[::-1]))
    facts = [_edge(selection, edge, prose) for edge in ordered]
    joined = {table for edge in edges for table in edge.pair}
    facts += ({"target": Node(*table)} for table in selection.tables if table not in joined and not selection.path)
    return Listing(header, [[fact.get(name) for name in header] for fact in facts])


def as_csv(listing: Listing, key: Callable[[Node], str]) -> str:
    text = io.StringIO()
    rows = ([key(cell) if isinstance(cell, Node) else cell for cell in row] for row in listing.rows)
    csv.writer(text).writerows([listing.header, *(map(_inert, row) for row in rows)])
    return text.getvalue()


def _inert(cell: object) -> object:
    """A spreadsheet would run text that starts like a formula."""
    is_formula = isinstance(cell, str) and (cell.startswith(_FORMULA_STARTS) or cell.lstrip().startswith("="))
    return f"'{cell}" if is_formula else cell


def _affected(row: Affected, prose: Callable[[str], str]) -> list[Cell]:
    protection = [_joined(row.contracts), "yes" if row.restricted else None]
    place = [Node(row.namespace, row.name), row.column]
    return [*place, row.kind, row.confidence, row.distance, *protection, prose(row.reason), " > ".join(row.path)]


def _edge(selection: Selection, edge: Edge, prose: Callable[[str], str]) -> dict[str, Cell]:
    credits = [selection.generation.credit(selection.network.producer_of[load]) for load in edge.loads]
    statuses = [credit.ran["status"] for credit in credits if credit.ran["status"]]
    return {
        "source": Node(*edge.source.asset),
        "source_column": edge.source.column,
        "target": Node(*edge.target.asset),
        "target_column": edge.target.column,
        "kind": edge.kind.replace("_", " "),
        "confidence": edge.confidence,
        "producer": _joined([credit.named["name"] for credit in credits]),
        "latest_run": min(statuses, key=lambda status: status != "failed", default=None),
        "retired_at": edge.retired_at,
        "reason": edge.reason and prose(edge.reason),
    }


def _joined(words: Sequence[str]) -> str:
    return ", ".join(dict.fromkeys(words))
