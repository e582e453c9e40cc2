"""The moment that a person means by a date."""

from datetime import UTC, date, datetime, time

from duckdb import DuckDBPyConnection

from dataq_dagster.model.errors import DataQError


def end_of(day: date) -> datetime:
    return datetime.combine(day, time.max, UTC)


def moment(when: str | date) -> datetime:
    """A date means the end of that day, and a time with no zone is in UTC."""
    if isinstance(when, str):
        text = when.strip().replace("/", "-").upper()
        try:
            when = date.fromisoformat(text) if len(text) <= len("2000-01-31") else datetime.fromisoformat(text)
        except ValueError:
            raise DataQError(f"'{when}' is not a date. Put the year first: 2025-03-31, or 2025-03-31T14:00.") from None
    if not isinstance(when, datetime):
        return end_of(when)
    return when if when.tzinfo else when.replace(tzinfo=UTC)


def beyond_the_log(db: DuckDBPyConnection, when: datetime | None) -> list[str]:
    """A warning if the generation cannot know what held at that moment."""
    if when is None:
        return []
    [(start, end)] = db.execute("select log_start, log_end from generation").fetchall()
    if start is None:
        return ["No query log has been read, so little is known of any earlier date."]
    if when < start:
        return [f"The log starts on {start:%Y-%m-%d}. What held on {when:%Y-%m-%d} is mostly not known."]
    if when.date() > end.date():
        return [f"The log ends on {end:%Y-%m-%d}, so {when:%Y-%m-%d} shows what held then."]
    return []
