"""What the box of one table says: its name, what writes it, and its columns."""

from collections.abc import Iterator
from hashlib import blake2s

from msgspec import Struct

from dataq_dagster.explorer.generation import Record
from dataq_dagster.explorer.selection import Selection
from dataq_dagster.lineage.flow import Node
from dataq_dagster.model.graph import Asset

HEAD_HEIGHT, ROW_HEIGHT = 46, 22
MAX_COLUMNS, MAX_PRODUCERS = 60, 3

# Text is monospaced, so its width follows from its length.
_TITLE_LETTER, _ROW_LETTER, _MAX_LETTERS = 7.85, 6.65, 34


class Row(Struct):
    text: str
    href: str
    hint: str
    classes: str = ""
    icon: str | None = None
    marks: tuple[str, ...] = ()  # icons after the text
    column: str | None = None

    @property
    def id(self) -> str:
        return element_id(self.hint)


class Card(Struct):
    key: str
    holder: str
    title: str
    hint: str
    href: str
    icon: str
    classes: str = ""
    restricted: bool = False
    toggle: str | None = None  # the link that opens or closes its columns
    is_open: bool = False
    rows: list[Row] = []

    @property
    def id(self) -> str:
        return element_id(self.key)

    @property
    def heights(self) -> tuple[int, ...]:
        return (HEAD_HEIGHT, *[ROW_HEIGHT] * len(self.rows))

    @property
    def width(self) -> int:
        rows = [len(clip(row.text)) * _ROW_LETTER + 40 + 17 * len(row.marks) for row in self.rows]
        head = [len(clip(self.title)) * _TITLE_LETTER + 24, len(clip(self.holder)) * _ROW_LETTER + 78]
        return round(max(140, *head, *rows))

    def row_of(self, column: str | None) -> int:
        """0 is the head, which also stands for any column that is not shown."""
        return next((index for index, row in enumerate(self.rows, 1) if column and row.column == column), 0)


def element_id(*names: object) -> str:
    return "n" + blake2s(repr(names).encode(), digest_size=6).hexdigest()


def clip(text: str) -> str:
    """Names that share a start or an end are common, so the middle goes."""
    half = _MAX_LETTERS // 2
    return text if len(text) <= _MAX_LETTERS else f"{text[: half - 1]}…{text[-half:]}"


def table_card(selection: Selection, table: Asset, lit: set[str | None]) -> Card:
    generation, address, path = selection.generation, selection.address, selection.path
    key, dataset = generation.key(table), generation.dataset(table)
    producers = list(_producer_rows(selection, table))
    is_open = key in address.open
    classes = {
        "focus": table in selection.focus and len(selection.focus) == 1,
        "match": table in selection.matches and bool(address.q),
        "selected": address.select == key and not address.to,
        "faded": table not in path.tables
        if path
        else bool(address.filtered and not address.status) and table not in selection.matches,
        "outside": not dataset["listed"] and Node(*table).label != table.name,
        "absent": not dataset["present"] and not address.as_of,
        "broken": any(row.icon == "failed" for row in producers),
    }
    card = Card(
        key,
        *generation.place(table),
        hint=f"{key} ({dataset['type'].replace('_', ' ')})",
        href=address.panel(select=key),
        icon=dataset["type"],
        classes=" ".join(name for name, applies in classes.items() if applies),
        restricted=table in generation.restricted,
        is_open=is_open,
        rows=producers[:MAX_PRODUCERS],
    )
    if len(producers) > MAX_PRODUCERS:
        card.rows.append(Row(f"{len(producers) - MAX_PRODUCERS:,} more", card.href, "Show every producer"))
    if columns := selection.network.flow.columns(table):
        opened = tuple(other for other in address.open if other != key) + (() if is_open else (key,))
        card.toggle = address.link(open=opened)
        wanted = [column for column in columns if is_open or column in lit]
        shown = set(sorted(wanted, key=lambda column: column not in lit)[:MAX_COLUMNS])
        card.rows += (_column_row(selection, Node(*table, name), name in lit) for name in wanted if name in shown)
        if len(wanted) > MAX_COLUMNS:
            card.rows.append(Row(f"{len(wanted) - MAX_COLUMNS:,} more", card.href, "Show every column"))
    return card


def _producer_rows(selection: Selection, table: Asset) -> Iterator[Row]:
    """Statements are shown as the procedure or job that runs them. Whatever needs attention comes first."""
    groups: dict[str, list[Record]] = {}
    for producer_id in selection.network.producers.get(table, ()):
        chain = selection.generation.callers(producer_id)
        if named := next((producer for producer in chain if producer["kind"] != "statement"), chain and chain[0]):
            groups.setdefault(named["producer_id"], [named]).extend(chain)
    rows = [_producer_row(selection, table, group) for group in groups.values()]
    yield from sorted(rows, key=lambda row: (row.icon != "failed", not row.marks, row.text))


def _producer_row(selection: Selection, table: Asset, group: list[Record]) -> Row:
    named = group[0]
    worst = next((producer for producer in group if producer["status"] == "failed"), named)
    degraded = ("degraded",) if any(producer["degraded"] for producer in group) else ()
    kind = named["kind"].replace("_", " ")
    short_name = named["name"].rpartition(".")[2]
    repeats_table = selection.generation.place(table)[1].lower() in short_name.lower()
    return Row(
        kind if repeats_table else f"{kind} {short_name}",
        selection.address.panel(producer=worst["producer_id"]),
        ", ".join([f"{kind} {named['name']}", f"latest run: {worst['status'] or 'not known'}", *degraded]),
        " ".join(["producer", worst["status"] or "", *degraded]),
        worst["status"] or "producer",
        degraded,
    )


def _column_row(selection: Selection, node: Node, lit: bool) -> Row:
    generation, address = selection.generation, selection.address
    key = generation.key(node)
    picked = selection.path is not None and selection.path.column == node
    marks = {
        "restricted": node.column in generation.restricted.get(node.asset, ()),
        "opaque": node.column in generation.opaque.get(node.asset, ()),
    }
    applying = tuple(name for name, applies in marks.items() if applies)
    return Row(
        node.column or "",
        address.link(column=None if picked else key),
        ", ".join([key, *applying]),
        "column" + " lit" * lit + " picked" * picked,
        marks=applying,
        column=node.column,
    )
