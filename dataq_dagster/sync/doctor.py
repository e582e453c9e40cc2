"""Trying a connection and each of its views, without storing anything."""

from collections.abc import Iterable
from datetime import datetime
from typing import Literal

from msgspec import Struct

from dataq_dagster.config import Connection
from dataq_dagster.model.errors import SourceError
from dataq_dagster.model.inventory import Note
from dataq_dagster.model.log import Window
from dataq_dagster.sources import open_source
from dataq_dagster.sources.live import LASTING, LiveFeed
from dataq_dagster.sources.reader import Reader

Status = Literal["ok", "warning", "failed"]


class Check(Struct, frozen=True):
    subject: str
    status: Status
    detail: str = ""


class Diagnosis(Struct):
    connection: str
    checks: list[Check] = []
    grants: list[str] = []

    @property
    def failed(self) -> bool:
        return any(check.status == "failed" for check in self.checks)


def diagnose(connection: Connection, now: datetime) -> Diagnosis:
    with open_source(connection) as source:
        doctor = _Doctor(source)
        try:
            if isinstance(source.feed, LiveFeed):
                doctor.try_views(source.feed)
            if connection.inventory_sync:
                doctor.try_inventory()
            doctor.try_log(None if connection.export else Window(now - source.lag, now))
        except SourceError as error:
            doctor.checks.append(Check("connection", "failed", str(error)))
            if error.kind == "no_warehouse" and isinstance(source.feed, LiveFeed):
                doctor.privileges += source.feed.warehouse_grants
        return Diagnosis(connection.name, doctor.checks, doctor.grants())


class _Doctor:
    def __init__(self, source: Reader) -> None:
        self.source = source
        self.checks: list[Check] = []
        self.privileges: list[str] = []
        self._reported: set[str] = set()

    def try_views(self, feed: LiveFeed) -> None:
        for remote in feed.remotes:
            try:
                feed.columns_of(remote)
            except SourceError as error:
                if error.kind not in LASTING:
                    raise
                detail = error.kind.replace("_", " ") + (f": {remote.lost}" if remote.lost else "")
                self.checks.append(Check(remote.location, "warning" if remote.lost else "failed", detail))
                self.privileges += remote.grants if error.kind == "missing_grant" else ()
                self._reported.add(remote.unavailable)
            else:
                self.checks.append(Check(remote.location, "ok"))

    def try_inventory(self) -> None:
        try:
            inventory = self.source.inventory()
        except SourceError as error:
            self._failed("inventory", error)
            inventory = None
        if inventory and inventory.visible is None:
            self.checks.append(Check("inventory", "warning", "no `tables` file, so the log's DDL supplies the tables"))
        elif inventory and inventory.truncated:
            detail = f"only {len(inventory.tables):,} of {inventory.visible:,} tables are kept; raise `max_tables`"
            self.checks.append(Check("inventory", "warning", detail))
        elif inventory:
            detail = _counted(len(inventory.tables), "table")
            self.checks.append(Check("inventory", "ok" if inventory.tables else "warning", detail))
        self._noted("inventory", inventory.notes if inventory else ())
        if isinstance(self.source.feed, LiveFeed) and not (inventory and inventory.tables):
            self.privileges += self.source.feed.visibility_grants

    def try_log(self, window: Window | None) -> None:
        read = self.source.statements(window, {})
        try:
            rows = sum(batch.num_rows for batch in read.batches)
        except SourceError as error:
            self._failed("log", error)
            return
        period = f" in the last {(window.end - window.start).total_seconds() / 3600:g} hours" if window else ""
        self.checks.append(Check("log", "ok" if rows or window else "warning", _counted(rows, "row") + period))
        self._noted("log", read.notes)

    def grants(self) -> list[str]:
        if not self.privileges or not isinstance(self.source.feed, LiveFeed):
            return []
        try:
            grantee = self.source.feed.grantee()
        except SourceError:
            grantee = "<DataQ's role or principal>"
        return [f"GRANT {privilege} TO {grantee};" for privilege in dict.fromkeys(self.privileges)]

    def _failed(self, subject: str, error: SourceError) -> None:
        """Only a fault of this one read lets the other be tried."""
        if error.kind not in LASTING | {"bad_export"}:
            raise error
        self.checks.append(Check(subject, "failed", error.advice))

    def _noted(self, subject: str, notes: Iterable[Note]) -> None:
        self.checks += [Check(subject, "warning", note.message) for note in notes if note.code not in self._reported]


def _counted(number: int, thing: str) -> str:
    return f"{number:,} {thing}{'' if number == 1 else 's'}"
