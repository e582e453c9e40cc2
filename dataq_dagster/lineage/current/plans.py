"""A shape's effects, arranged for the replay."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from dataq_dagster.model import effects
from dataq_dagster.model.effects import ColumnEdge, Create, Effect, Opaque, Read, Reading, Routine, Write
from dataq_dagster.model.vocabulary import weakest


class Put(Struct, frozen=True, dict=True):
    """Creating a table, writing it, or both. An unreadable write and a DELETE's reads take this form too."""

    index: int
    target: str
    create: Create | None = None
    write: Write | None = None
    role: Literal["feeds", "deletes", "suspected"] = "feeds"
    pipe: str | None = None
    problem: str | None = None
    clones: str | None = None  # for a table of a cloned schema, which no statement names

    def signed(self, sources: Iterable[str]) -> str:
        """What tells this load from others of its table, given the names of its sources."""
        return f"{self.pipe or ''} {self.write.template if self.write else ''} {' '.join(sources)}"

    @cached_property
    def signature(self) -> str:
        return self.signed(self.write.sources if self.write else ())


Action = Put | Effect


class Plan(Struct, frozen=True):
    actions: tuple[Action, ...]
    outcome: str
    consulted: tuple[str, ...]
    procedure: str | None  # if the shape is one CALL
    block: bool
    encloses: bool  # it is a call or a block
    blind: bool  # it may have written a table that it does not name

    @property
    def puts(self) -> list[Put]:
        return [action for action in self.actions if isinstance(action, Put)]

    def does(self, *kinds: type) -> bool:
        return any(isinstance(action, kinds) for action in self.actions)


def plan(reading: Reading, shape: int) -> Plan:
    actions = actions_of(reading.effects, shape)
    puts = [action for action in actions if isinstance(action, Put)]
    calls = [action.procedure for action in actions if isinstance(action, effects.Call)]
    procedure = calls[0] if len(calls) == len(actions) == 1 else None
    return Plan(
        actions=tuple(actions),
        outcome=_outcome(reading, puts),
        consulted=reading.consulted,
        procedure=procedure,
        block=reading.block,
        encloses=reading.block or procedure is not None,
        blind=any(isinstance(action, Opaque) for action in actions),
    )


def actions_of(found: Sequence[Effect], shape: int) -> list[Action]:
    actions: list[Action] = []
    for effect, pipe in _with_pipe_bodies(_at_most(found)):
        put = _as_put(effect, len(actions), shape)
        last = actions[-1] if actions else None
        if put is None:
            actions.append(effect)
        elif _fills(put, last):
            assert isinstance(last, Put)
            actions[-1] = replace(put, index=last.index, create=last.create)
        else:
            actions.append(replace(put, pipe=pipe))
    return actions


def _fills(put: Put, last: Action | None) -> bool:
    """Whether `put` is the query of the CREATE just before it."""
    created = isinstance(last, Put) and last.write is None and last.target == put.target
    return created and put.write is not None and put.write.mode != "append"


def _at_most(found: Sequence[Effect]) -> Iterator[Effect]:
    """A branch of a block may not have run, so it can suggest an edge but cannot end one."""
    for effect in found:
        match effect:
            case _ if not effect.conditional:
                yield effect
            case Write():
                yield replace(as_inferred(effect), mode="append")
            case Create():
                yield replace(effect, if_not_exists=True)
            case Opaque():
                yield replace(effect, rebuilds=False)
            case Read() | effects.Call():
                yield effect


def as_inferred(write: Write) -> Write:
    edges = tuple(replace(edge, confidence=weakest(edge.confidence, "inferred")) for edge in write.edges)
    return replace(write, edges=edges, confidence=weakest(write.confidence, "inferred"))


def _with_pipe_bodies(found: Iterable[Effect]) -> Iterator[tuple[Effect, str | None]]:
    for effect in found:
        yield effect, None
        if isinstance(effect, Routine) and effect.kind == "pipe":
            yield from ((inner, effect.name) for inner in effect.body)


def _as_put(effect: Effect, index: int, shape: int) -> Put | None:
    match effect:
        case Create():
            return Put(index, effect.name, create=effect)
        case Write():
            return Put(index, effect.target, write=effect)
        case Opaque(target=str(target), sources=sources):
            mode: Literal["rebuild", "append"] = "rebuild" if effect.rebuilds else "append"
            write = Write(target, sources, mode, f"{shape:x}", complete=bool(sources), confidence="opaque")
            return Put(index, target, write=write, role="suspected", problem=effect.reason)
        case Read(deletes_from=str(target)):
            edges = tuple(ColumnEdge(*column, target, None, "indirect", "filter") for column in effect.columns)
            template = "delete " + ",".join(sorted(column for _, column in effect.columns))
            write = Write(target, effect.tables, "append", template, edges, written=())
            return Put(index, target, write=write, role="deletes")
    return None


def _outcome(reading: Reading, puts: list[Put]) -> str:
    kinds = {type(effect) for effect in reading.effects}
    if Opaque in kinds or (reading.problems and not kinds):
        return "unreadable"
    if any(put.write and put.role == "feeds" for put in puts):
        return "load"
    if effects.Empty in kinds or any(put.role == "deletes" for put in puts):
        return "delete"
    if effects.Call in kinds:
        return "call"
    if kinds - {Read, effects.Transaction}:
        return "structure"
    return "read" if any(isinstance(effect, Read) and effect.tables for effect in reading.effects) else "no_lineage"
