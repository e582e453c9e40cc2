"""Column lineage for the runs that the replay kept, against the columns that their tables had at the time."""

from bisect import bisect_left
from collections import ChainMap
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from dataq_dagster.lineage.compose import pass_through
from dataq_dagster.lineage.current.known import METADATA_COLUMNS
from dataq_dagster.lineage.current.plans import Put, actions_of, as_inferred
from dataq_dagster.lineage.current.replay import Replay
from dataq_dagster.lineage.current.steps import Body, Step
from dataq_dagster.model.effects import AlterColumns, ColumnEdge, Problem, Reading, Write

Reader = Callable[[int, Mapping[str, Sequence[str]]], Reading]
"""Reads a shape against the given columns."""

UNREADABLE = "unreadable"
_END = 2**62


class Layout(NamedTuple):
    columns: tuple[str, ...]
    certain: bool = True


class Traced(NamedTuple):
    put: Put
    problem: Problem | None


class Tracer:
    def __init__(self, replay: Replay, read: Reader) -> None:
        self._replay, self._known, self._read = replay, replay.known, read
        self._traced: dict[Step, Traced] = {}
        self._writes: dict[Step, Write] = {}
        self.problems: dict[Step, Problem | None] = {}  # of each step that `write` has met, or of those behind it

    def write(self, step: Step) -> Write:
        """The step's write, from lasting tables only."""
        for part in _in_order(
            step, lambda part: [feed for feeds in part.feeds.values() for feed in feeds], self._writes
        ):
            put, problem = self.traced(part)
            write = put.write
            assert write
            behind = (self.problems[feed] for feeds in part.feeds.values() for feed in feeds)
            self.problems[part] = next(filter(None, (*behind, problem)), None)
            fillers = {name: [self._writes[feed] for feed in feeds] for name, feeds in part.feeds.items()}
            fillers |= {stream: [from_stream(write, stream, table)] for stream, table in part.streams.items()}
            self._writes[part] = pass_through(write, fillers) if fillers else write
        return self._writes[step]

    def traced(self, step: Step) -> Traced:
        for part in _in_order(step, self._creations_behind, self._traced):
            self._traced[part] = self._trace(part)
        return self._traced[step]

    def final_columns(self, name: str) -> tuple[str, ...] | None:
        """The table's columns where the log ends, if they are known for certain."""
        body = self._replay.tables.body(name)
        if body.creation and not self._listed(body, _END, _END):
            self.traced(body.creation)
        layout = self._layout(body, _END, _END)
        return layout.columns if layout and layout.certain else None

    def body(self, name: str, step: Step) -> Body:
        """The data that had this name when the step ran."""
        name = step.streams.get(name, name)
        if name in step.temporary:
            return step.temporary[name]
        history = self._replay.tables.bodies.get(name)
        if history is None:
            return self._replay.tables.body(name)
        return history[max(bisect_left(history, step.event.number, key=lambda entry: entry[0]) - 1, 0)][1]

    def _consulted(self, step: Step) -> tuple[str, ...]:
        return (step.put.clones,) if step.put.clones else self._replay.plans[step.event.shape].consulted

    def _creations_behind(self, step: Step) -> list[Step]:
        event = step.event
        bodies = (self.body(name, step) for name in self._consulted(step))
        return [
            body.creation
            for body in bodies
            if body.creation
            and body.creation.event.number < event.number
            and not self._listed(body, event.number, event.at)
        ]

    def _trace(self, step: Step) -> Traced:
        event = step.event
        layouts = {name: self._layout(self.body(name, step), event.number, event.at) for name in self._consulted(step)}
        columns = {
            name: layout.columns + (METADATA_COLUMNS if name in step.streams else ())
            for name, layout in layouts.items()
            if layout
        }
        if step.put.clones:
            return Traced(_cloned(step.put, columns.get(step.put.clones)), None)
        # A temporary table whose columns are unknown must not borrow those of the table that it hides.
        hidden = {name: None for name in step.temporary if name not in columns}
        reading = self._read(event.shape, ChainMap(columns, hidden, self._known.columns))  # type: ignore[arg-type]
        actions = actions_of(reading.effects, event.shape)
        put = actions[step.put.index] if step.put.index < len(actions) else None
        if not isinstance(put, Put) or (put.write is None) != (step.put.write is None):
            unread = step.put.write and replace(step.put.write, confidence="opaque", written=None)
            return Traced(replace(step.put, write=unread), Problem("untraced", "Its columns could not be traced."))
        if put.write and not all(layout.certain for layout in layouts.values() if layout):
            put = replace(put, write=as_inferred(put.write))
        if put.problem:
            return Traced(put, Problem(UNREADABLE, put.problem))
        return Traced(put, next(iter(reading.problems), None))

    def _layout(self, body: Body, number: int, at: int) -> Layout | None:
        """The columns that the data had just before an event."""
        if listed := self._listed(body, number, at):
            return listed
        traced = self._traced.get(body.creation) if body.creation else None
        if traced and traced.put.create and (columns := traced.put.create.columns) is not None:
            for event, alteration in body.alterations:
                columns = alteration.applied_to(columns) if event.number < number else columns
            return Layout(columns)
        temporary = body.creation and body.creation.put.create and body.creation.put.create.temporary
        if temporary or body.name not in self._known.columns:
            return None
        # All that is left is the present columns of its name, less the changes since.
        columns = self._known.columns[body.name]
        later = [alteration for event, alteration in body.alterations if event.number >= number]
        for alteration in reversed(later):
            columns = _undone(alteration, columns)
        return Layout(columns, certain=not any(alteration.dropped for alteration in later))

    def _listed(self, body: Body, number: int, at: int) -> Layout | None:
        """The columns by the nearest inventory that saw this very data, with the alterations between them."""
        if body.creation and body.creation.put.create and body.creation.put.create.temporary:
            return None
        born = body.creation.event.at if body.creation else 0
        seen = [entry for entry in self._known.layouts(body.name) if born <= entry[0] <= (body.ended or _END)]
        later = next((entry for entry in seen if entry[0] >= at), None)
        earlier = next((entry for entry in reversed(seen) if entry[0] < at), None)
        if later:
            until, columns = later
            between = [change for event, change in body.alterations if event.number >= number and event.at <= until]
            # Where a dropped column stood cannot be told from afterwards.
            if not any(change.dropped for change in between):
                for change in reversed(between):
                    columns = _undone(change, columns)
                return Layout(columns)
        if earlier:
            until, columns = earlier
            for event, change in body.alterations:
                columns = change.applied_to(columns) if event.at > until and event.number < number else columns
            return Layout(columns)
        return None


def _in_order(last: Step, needs: Callable[[Step], list[Step]], done: Mapping[Step, object]) -> Iterator[Step]:
    """Each step after those that it needs. Chains can be as long as the log, so this does not recurse."""
    stack = [last]
    while stack:
        if stack[-1] in done:
            stack.pop()
        elif waiting := [step for step in needs(stack[-1]) if step not in done]:
            stack += waiting
        else:
            yield stack.pop()


def _undone(change: AlterColumns, columns: tuple[str, ...]) -> tuple[str, ...]:
    reverse = AlterColumns(change.table, change.dropped, change.added, tuple((b, a) for a, b in change.renamed))
    return reverse.applied_to(columns)


def _copy(source: str, target: str, columns: Sequence[str]) -> tuple[ColumnEdge, ...]:
    return tuple(
        ColumnEdge(source, column, target, column, "direct", "identity", "verified", column) for column in columns
    )


def from_stream(reader: Write, stream: str, table: str) -> Write:
    """A stream, as a copy of the columns of its table that `reader` uses."""
    read = dict.fromkeys(edge.source_column for edge in reader.edges if edge.source == stream)
    columns = [column for column in read if column not in METADATA_COLUMNS]
    return Write(stream, (table,), edges=_copy(table, stream, columns), written=tuple(read))


def _cloned(put: Put, columns: tuple[str, ...] | None) -> Put:
    assert put.write and put.create and put.clones
    write = replace(put.write, edges=_copy(put.clones, put.target, columns or ()), written=columns)
    return replace(put, write=write, create=replace(put.create, columns=columns))
