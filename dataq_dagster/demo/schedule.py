"""When the things in a story ran, and what the two warehouses' stories share."""

from collections.abc import Iterator
from datetime import UTC, datetime, time, timedelta
from typing import Any
from uuid import NAMESPACE_OID, uuid5

Story = dict[str, Any]
Row = dict[str, Any]

HISTORY_DAYS = 34
RUN_TIME = timedelta(minutes=4)


def run_starts(activity: Story, end: datetime) -> Iterator[datetime]:
    """A run ends at each of `hours`, `every` so many days, from `first` to `last` days ago, and never after `end`."""
    midnight = datetime.combine(end.date(), time(), UTC)
    for days_ago in range(activity.get("first", HISTORY_DAYS), activity.get("last", 0) - 1, -activity.get("every", 1)):
        for hour in activity["hours"]:
            ended = midnight + timedelta(days=-days_ago, hours=hour)
            if ended <= end:
                yield ended - RUN_TIME


def steps(session: Story, start: datetime) -> Iterator[tuple[str, datetime, datetime]]:
    """A session's statements with their starts and ends, which fill its run from side to side."""
    length = RUN_TIME / len(session["sql"])
    for index, sql in enumerate(session["sql"]):
        began = start + index * length
        yield sql.strip().replace("{day}", str(start.date())), began + timedelta(seconds=1), began + length


def stable_id(*parts: object) -> str:
    return str(uuid5(NAMESPACE_OID, repr(parts)))


def catalog_views(story: Story, *, table_type: str, text_type: str) -> dict[str, list[Row]]:
    """The three views of the information schema that both warehouses have."""
    views: dict[str, list[Row]] = {"tables": [], "columns": [], "views": []}
    for name, table in story["tables"].items():
        schema, _, short_name = name.partition(".")
        place = {"table_catalog": story["database"], "table_schema": schema, "table_name": short_name}
        facts = {
            "table_type": "VIEW" if "view" in table else table_type,
            "table_owner": story["owners"][schema],
            "comment": table.get("comment"),
        }
        views["tables"].append(place | facts | ({"row_count": table["rows"]} if "rows" in table else {}))
        if "view" in table:
            views["views"].append(place | {"view_definition": table["view"]})
        for position, column in enumerate(table["columns"].split(", "), 1):
            column_name, _, data_type = column.partition(" ")
            facts = {"column_name": column_name, "ordinal_position": position, "data_type": data_type or text_type}
            views["columns"].append(place | facts | {"is_nullable": "YES"})
    return {view: rows for view, rows in views.items() if rows}
