"""What the inventories of one account say, gathered for the replay."""

from collections.abc import Callable, Sequence
from datetime import datetime
from typing import NamedTuple

from dataq_dagster import identity
from dataq_dagster.model.inventory import Table
from dataq_dagster.model.landed import LandedInventory, instant

METADATA_COLUMNS = ("METADATA$ACTION", "METADATA$ISUPDATE", "METADATA$ROW_ID")
"""What a stream has beyond its table's columns."""


class Sighting(NamedTuple):
    connection: str
    inventory: LandedInventory
    taken_at: datetime
    covers: Callable[[str], bool]  # whether a database is within its scope


class Known:
    def __init__(self, sightings: Sequence[Sighting]) -> None:
        self.sightings = sorted(sightings, key=lambda sighting: sighting.taken_at)
        self.tables: dict[str, Table] = {}
        self.listed: dict[str, Sighting] = {}  # by the latest inventory of some connection
        self.streams: dict[str, str] = {}
        self.stages: dict[str, str] = {}
        self.columns: dict[str, tuple[str, ...]] = {}
        self._sighting: dict[str, Sighting] = {}
        for sighting in self.sightings:
            self._add(sighting)
        for stream, table in self.streams.items():
            if table in self.columns:
                self.columns[stream] = self.columns[table] + METADATA_COLUMNS
        self._schemas = {identity.split(name)[:2] for name in self.listed}

    def _add(self, sighting: Sighting) -> None:
        self.streams |= sighting.inventory.streams
        self.stages |= sighting.inventory.stages
        for name, listing in sighting.inventory.listings.items():
            if listing.last_seen is None:
                self.listed[name] = sighting
            elif name in self.listed:
                continue
            self.tables[name] = listing.table
            if listing.table.columns:
                self.columns[name] = tuple(column.name for column in listing.table.columns)
                self._sighting[name] = sighting

    def lacking(self, name: str) -> list[Sighting]:
        """If no inventory lists the table, those that would have, as far as they were complete."""
        parts = identity.split(name) if name not in self.listed and identity.is_table(name) else ()
        # Where no table of a schema is seen, a grant may be missing.
        in_view = len(parts) == 3 and parts[:2] in self._schemas
        return [sighting for sighting in self.sightings if in_view and sighting.covers(parts[0])]

    def layouts(self, name: str) -> list[tuple[int, tuple[str, ...]]]:
        """Each list of columns that an inventory gave the table, with the last time that it did, oldest first."""
        sighting = self._sighting.get(name)
        if sighting is None:
            return []
        past = [(instant(old.until), old.columns) for old in sighting.inventory.past_columns.get(name, ())]
        until = sighting.inventory.listings[name].seen_until or sighting.taken_at
        return [*past, (instant(until), self.columns[name])]

    def created(self, name: str) -> int | None:
        table = self.tables.get(name)
        return instant(table.created_at) if table and table.created_at else None
