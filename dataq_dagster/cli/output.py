"""Printing for a terminal and for a pipe. Users' text is never taken for markup or control codes."""

import re
import sys
from collections.abc import Iterable, Sequence
from datetime import UTC, date, datetime

import click
import msgspec
from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def print_json(value: object) -> None:
    click.echo(msgspec.json.format(msgspec.json.encode(value, enc_hook=str), indent=2).decode())


def say(text: str = "") -> None:
    click.echo(_CONTROL.sub("?", text))


def warn(text: str) -> None:
    """Goes to standard error, so that it reaches a person and not the next program in a pipe."""
    click.secho(_CONTROL.sub("?", text), fg="yellow", err=True)


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Aligned columns on a terminal; in a pipe, a line for each row with tabs between its cells."""
    cells = [[cell_text(value) for value in row] for row in rows]
    if not sys.stdout.isatty():
        click.echo("\n".join("\t".join(row) for row in [header, *cells]))
        return
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False)
    for title in header:
        table.add_column(Text(title), overflow="fold")
    for row in cells:
        table.add_row(*map(Text, row))
    Console().print(table)


def cell_text(value: object) -> str:
    match value:
        case None:
            return ""
        case bool():
            return "yes" if value else "no"
        case int():
            return f"{value:,}" if sys.stdout.isatty() else str(value)
        case datetime():
            return f"{value.astimezone(UTC):%Y-%m-%d %H:%M}"
        case date():
            return value.isoformat()
        case list() | tuple():
            return ", ".join(map(cell_text, value))
        case _:
            return _CONTROL.sub("?", " ".join(str(value).split()))
