"""Going through an account's log in order, at the level of tables."""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping
from typing import Protocol

from dataq_dagster.lineage.current import scratch
from dataq_dagster.lineage.current.calls import Calls, Failure, Work
from dataq_dagster.lineage.current.containers import inside
from dataq_dagster.lineage.current.exclusions import LeftOut
from dataq_dagster.lineage.current.known import Known
from dataq_dagster.lineage.current.plans import Action, Plan, Put
from dataq_dagster.lineage.current.tables import Tables
from dataq_dagster.lineage.current.transactions import undone
from dataq_dagster.lineage.current.turns import Turns
from dataq_dagster.model import effects
from dataq_dagster.model.effects import CloneAll, Create, Drop, Rename, Routine, Swap, Transaction, Undrop, Write
from dataq_dagster.model.landed import Event


class Log(Protocol):
    """An account's events, in order."""

    end: int

    def events(self) -> Iterable[Event]: ...

    def events_of(self, shapes: Collection[int]) -> Iterable[Event]: ...

    def sessions_with(self, shapes: Collection[int]) -> Iterable[Event]:
        """Every event of the sessions that ran one of these shapes."""


class Replay:
    def __init__(self, log: Log, plans: Mapping[int, Plan], known: Known, left_out: LeftOut) -> None:
        self.plans, self.known, self.left_out, self.end = plans, known, left_out, log.end
        self.outcomes: Counter[tuple[str, str]] = Counter()  # by connection
        self.stages = dict(known.stages)
        self.routine_shapes: dict[str, int] = {}
        self.failures: dict[tuple[int, int], Failure] = {}  # the latest of each write

        starts = {shape for shape, plan in plans.items() if Transaction("begin") in plan.actions}
        rollbacks = {shape for shape, plan in plans.items() if Transaction("rollback") in plan.actions}
        self._undone = undone(log.sessions_with(starts | rollbacks), plans)
        structural = {shape for shape, plan in plans.items() if scratch.concerns(plan)}
        self._turns = Turns()
        self.tables = Tables(known, scratch.short_stays(log.events_of(structural), plans), self._turns)
        self.calls = Calls(self._turns)
        self._pipes: dict[str, list[str]] = {}

        for event in log.events():
            self._replay(event)
        self._turns.finish(log.end)
        self.tables.finish()

    def _replay(self, event: Event) -> None:
        plan = self.plans[event.shape]
        took_effect = event.status == "success" and event.number not in self._undone
        inner = self.calls.claim(event) if plan.encloses or event.routine_kind else []
        # A block whose statements were logged one by one has had its effects through them.
        repeated = plan.block and bool(inner)
        blind = plan.blind and not repeated
        if event.session in self._turns.by_session:
            self._turns.session_went_on(event, well=took_effect and not blind)

        tool = self.left_out.statement(event.user, event.role, event.application, event.marker)
        self.outcomes[event.connection, self._outcome(event, plan, tool, repeated)] += event.repeats
        loads = self.tables.touched = []
        failures = []
        if took_effect and not repeated:
            for action in _committed(plan) if plan.block else plan.actions:
                self._apply(action, event, tool)
        elif event.status != "success" and not repeated:
            failures = self._note_failures(event, plan)
        if event.enclosed or event.parent or plan.encloses or event.routine_kind:
            self.calls.complete(event, plan, Work(event.started, took_effect, blind, loads, [*loads, *failures]), inner)

    def _outcome(self, event: Event, plan: Plan, tool: str | None, repeated: bool) -> str:
        if event.routine_kind and not plan.actions:
            return "call"
        if event.status != "success":
            return "failed"
        if event.number in self._undone:
            return "rolled_back"
        if repeated:
            return "call"
        if plan.outcome in ("load", "unreadable") and (tool or self.left_out.targets(event.shape, plan)):
            return "left_out"
        return plan.outcome

    def _note_failures(self, event: Event, plan: Plan) -> list[Failure]:
        failures = [
            Failure(event, put)
            for put in plan.puts
            if put.write
            and not (put.create and put.create.temporary)
            and put.target not in self.tables.temporary(event)
        ]
        self.failures.update({(event.shape, failure.put.index): failure for failure in failures})
        return failures

    def _apply(self, action: Action, event: Event, tool: str | None) -> None:
        tables = self.tables
        match action:
            case Put():
                step = tables.step(action, event, self.plans[event.shape].consulted, tool)
                tables.put(step)
                if not (action.create and action.create.temporary) and action.target not in step.temporary:
                    tables.seen.add(action.target)
                tables.seen.update(step.sources)
                if action.pipe:
                    self._pipes.setdefault(action.pipe, []).append(action.target)
            case effects.Empty(name):
                tables.empty(name, event)
            case effects.AlterColumns(name):
                short = tables.short_lived(name, event)
                (short.body if short else tables.body(name)).alterations.append((event, action))
            case effects.Stream(name, table):
                tables.streams[name] = table
                tables.seen.add(table)
                tables.gone.pop(name, None)
            case effects.Stage(name, url):
                self.stages[name] = url or self.known.stages.get(name, name)
                tables.gone.pop(name, None)
            case Routine(kind, name):
                self.routine_shapes[f"{kind}:{name}"] = event.shape
                self._end_pipe(name, event, "a newer definition of the pipe took its place")
            case Drop(name, "pipe"):
                self._end_pipe(name, event, f"pipe {name} was dropped")
            case Drop() | Undrop() | Rename() | Swap():
                self._move(action, event)
            case CloneAll(source, target):
                for rest in self._cloned(source, target, event):
                    write = Write(target + rest, (source + rest,), "rebuild", "clone")
                    put = Put(0, write.target, Create(write.target, "cloned_table"), write, clones=source + rest)
                    self._apply(put, event, tool)

    def _move(self, action: Drop | Undrop | Rename | Swap, event: Event) -> None:
        tables = self.tables

        def parts(*containers: str) -> list[str]:
            if action.level == "table":
                return [""]
            present = tables.seen - tables.gone.keys()
            return sorted({rest for container in containers for rest in inside(container, present)})

        match action:
            case Drop(name):
                for rest in parts(name):
                    tables.drop(name + rest, event)
            case Undrop(name, "table"):
                tables.undrop(name, event)
            case Undrop(name):
                drops = {name + rest: tables.dropped[name + rest] for rest in inside(name, tables.dropped)}
                latest = max((drop[-1][0] for drop in drops.values() if drop), default=None)
                for table in [table for table, drop in drops.items() if drop and drop[-1][0] == latest]:
                    tables.undrop(table, event)
            case Rename(old, new):
                for rest in parts(old):
                    tables.rename(old + rest, new + rest, event)
            case Swap(first, second, level):
                for rest in parts(first, second):
                    if level == "table":
                        tables.gone.pop(first, None)
                        tables.gone.pop(second, None)
                    self._swap_or_move(first + rest, second + rest, event, certain=level == "table")

    def _swap_or_move(self, first: str, second: str, event: Event, *, certain: bool) -> None:
        """Two swapped schemas need not hold the same tables."""
        there = [
            name not in self.tables.gone and (certain or name in self.tables.seen or name in self.known.listed)
            for name in (first, second)
        ]
        if all(there):
            self.tables.swap(first, second, event)
        else:
            self.tables.rename(*((first, second) if there[0] else (second, first)), event)

    def _cloned(self, source: str, target: str, event: Event) -> list[str]:
        older = [name for name in self.known.listed if (self.known.created(name) or 0) <= event.at]
        originals = inside(source, (self.tables.seen | set(older)) - self.tables.gone.keys())
        # If no inventory covers the original, the copies are the only word on what it held.
        return originals if inside(source, self.known.listed) else sorted({*originals, *inside(target, older)})

    def _end_pipe(self, pipe: str, event: Event, reason: str) -> None:
        for target in self._pipes.pop(pipe, []):
            table = self.tables.lasting.get(target)
            for load in list(table.current.values()) if table else []:
                if load.step.put.pipe == pipe:
                    load.retire(event.at, "redefined", reason)


def _committed(plan: Plan) -> Iterable[Action]:
    """A block's actions, less those that it rolls back itself."""
    kept: list[Action] = []
    begun = None
    for action in plan.actions:
        if action == Transaction("rollback") and begun is not None:
            del kept[begun:]
        if isinstance(action, Transaction):
            begun = len(kept) if action.action == "begin" else None
        kept.append(action)
    return kept
