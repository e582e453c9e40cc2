"""How pages spell numbers, times and messages."""

from datetime import UTC, datetime, timedelta

from markupsafe import Markup

_UNITS = {"day": timedelta(days=1), "hour": timedelta(hours=1), "minute": timedelta(minutes=1)}


def count(number: int, noun: str, plural: str | None = None) -> str:
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def ago(moment: datetime, now: datetime) -> str:
    wholes = ((unit, (now - moment) // length) for unit, length in _UNITS.items())
    return next((f"{count(whole, unit)} ago" for unit, whole in wholes if whole > 0), "just now")


def when(moment: datetime) -> Markup:
    return Markup("<time>{:%Y-%m-%d %H:%M} UTC</time>").format(moment.astimezone(UTC))


def percent(share: float) -> str:
    """Rounded down, so that only the whole is 100%."""
    return f"{int(round(share * 100, 6))}%"


def with_code(text: str) -> Markup:
    """Messages put commands between backticks."""
    parts = enumerate(text.split("`"))
    return Markup().join(Markup("<code>{}</code>").format(part) if index % 2 else part for index, part in parts)
