"""The templates, which escape everything, and how they spell values."""

from datetime import UTC, datetime, timedelta

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from dataq_dagster.explorer import cards
from dataq_dagster.explorer.address import Address
from dataq_dagster.lineage.flow import Node

_UNITS = {"day": timedelta(days=1), "hour": timedelta(hours=1), "minute": timedelta(minutes=1)}


def _count(number: int, noun: str) -> str:
    return f"{number:,} {noun}" if number == 1 else f"{number:,} {noun.replace('query', 'querie')}s"


def _ago(moment: datetime, now: datetime) -> str:
    wholes = ((unit, (now - moment) // length) for unit, length in _UNITS.items())
    return next((f"{_count(whole, unit)} ago" for unit, whole in wholes if whole > 0), "just now")


def _when(moment: datetime) -> Markup:
    return Markup("<time>{:%Y-%m-%d %H:%M} UTC</time>").format(moment.astimezone(UTC))


def _percent(share: float) -> str:
    """Rounded down, so that only the whole is 100%."""
    return f"{int(round(share * 100, 6))}%"


def _with_code(text: str) -> Markup:
    """Messages put commands between backticks."""
    parts = enumerate(text.split("`"))
    return Markup().join(Markup("<code>{}</code>").format(part) if index % 2 else part for index, part in parts)


templates = Environment(
    loader=PackageLoader("dataq_dagster.explorer"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
templates.globals |= {
    "Node": Node,
    "blank": Address(),
    "head_height": cards.HEAD_HEIGHT,
    "row_height": cards.ROW_HEIGHT,
}
templates.filters |= {
    "ago": _ago,
    "clip": cards.clip,
    "count": _count,
    "number": "{:,}".format,
    "percent": _percent,
    "when": _when,
    "with_code": _with_code,
    "words": lambda name: name.replace("_", " "),
}
templates.tests |= {"node": lambda value: isinstance(value, Node), "moment": lambda value: isinstance(value, datetime)}
