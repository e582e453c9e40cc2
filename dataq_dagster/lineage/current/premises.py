"""All that the replay knows beside the events so far. A saved replay holds for as long as its share of this does."""

from collections.abc import Collection, Iterable, Mapping
from typing import NamedTuple, Protocol

from dataq_dagster.lineage.current import scratch
from dataq_dagster.lineage.current.containers import inside
from dataq_dagster.lineage.current.exclusions import LeftOut
from dataq_dagster.lineage.current.known import Known
from dataq_dagster.lineage.current.plans import Plan
from dataq_dagster.lineage.current.transactions import undone
from dataq_dagster.model.effects import Transaction
from dataq_dagster.model.landed import Event


class Log(Protocol):
    """An account's events, in order."""

    end: int

    def events_of(self, shapes: Collection[int]) -> Iterable[Event]: ...

    def sessions_with(self, shapes: Collection[int]) -> Iterable[Event]:
        """Every event of the sessions that ran one of these shapes."""


class Questions(NamedTuple):
    """What a replay has asked of the inventory, which changes daily in ways that concern no old event."""

    older: set[tuple[str, int]]
    listed: set[str]
    listed_inside: set[tuple[str, int | None]]


class Premises:
    def __init__(self, plans: Mapping[int, Plan], known: Known, left_out: LeftOut) -> None:
        self.plans, self.left_out, self.streams, self.stages = plans, left_out, known.streams, known.stages
        self.asked = Questions(set(), set(), set())
        self.undone: set[int] = set()
        self.stays: scratch.ShortStays = {}
        self._known = known

    def look_ahead(self, log: Log) -> None:
        """What takes hindsight. It must come before any event is replayed."""
        plans = self.plans
        starts = {shape for shape, plan in plans.items() if Transaction("begin") in plan.actions}
        rollbacks = {shape for shape, plan in plans.items() if Transaction("rollback") in plan.actions}
        self.undone = undone(log.sessions_with(starts | rollbacks), plans)
        structural = {shape for shape, plan in plans.items() if scratch.concerns(plan)}
        self.stays = scratch.short_stays(log.events_of(structural), plans, self._known, log.end)

    def older(self, name: str, at: int) -> bool:
        """Whether an inventory says that the table was created before then."""
        self.asked.older.add((name, at))
        created = self._known.created(name)
        return created is not None and created < at

    def listed(self, name: str) -> bool:
        self.asked.listed.add(name)
        return name in self._known.listed

    def listed_inside(self, container: str, by: int | None = None) -> list[str]:
        """The rest of each listed name in a schema or database, less the tables created after `by`."""
        self.asked.listed_inside.add((container, by))
        rests = inside(container, self._known.listed)
        return [rest for rest in rests if by is None or (self._known.created(container + rest) or 0) <= by]

    def share(self, events: int, shapes: Iterable[int], asked: Questions) -> tuple[object, ...]:
        """What bears on the first so many events, which have these shapes and led to these questions."""
        return (
            {shape: self.plans.get(shape) for shape in shapes},
            {number for number in self.undone if number <= events},
            {start: passes for start, passes in self.stays.items() if start[0] <= events},
            self.streams,
            self.stages,
            {question: self.older(*question) for question in list(asked.older)},
            {name: self.listed(name) for name in list(asked.listed)},
            {question: self.listed_inside(*question) for question in list(asked.listed_inside)},
        )
