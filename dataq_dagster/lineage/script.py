"""What holds after a script has run once, from top to bottom."""

from collections import deque
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from dataq_dagster.lineage.compose import pass_through
from dataq_dagster.lineage.renaming import inferred, moved, with_source_columns, with_sources, with_target_columns
from dataq_dagster.model import effects
from dataq_dagster.model.effects import ColumnEdge, Effect, Level, Write

_COMMITS = (effects.Create, effects.Drop, effects.Rename, effects.Swap, effects.AlterColumns)


def final_writes(script: Iterable[Effect], *, known_tables: Mapping[str, Sequence[str]] | None = None) -> list[Write]:
    """The writes whose data is still in some table at the end, under the names that hold then.

    `known_tables` gives the columns of the tables that exist beforehand, which a cloned schema needs.
    """
    return _Replay(known_tables or {}, {}).run(script)


@dataclass(eq=False)
class _Table:
    """A table's data, which keeps its loads through any change of name."""

    name: str
    columns: tuple[str, ...] | None = None
    created: bool = False  # by the script
    temporary: bool = False
    dropped: bool = False
    consumed: bool = False
    loads: tuple["_Load", ...] = ()


@dataclass(eq=False)
class _Load:
    write: Write
    sources: dict[str, tuple[_Table, tuple["_Load", ...]]]  # the table behind each name, and its loads, when it ran


class _Replay:
    def __init__(self, known: Mapping[str, Sequence[str]], leads_to: dict[str, str]) -> None:
        self._known = known
        self._leads_to = leads_to  # a stream to its table, and a stage to its location
        self._tables: dict[str, _Table] = {}
        self._temporary: dict[str, _Table] = {}
        self._dropped: dict[str, _Table] = {}
        self._loads: list[_Load] = []
        self._routines: dict[tuple[str, str], tuple[effects.Routine, set[_Table]]] = {}  # with what was gone by then
        self._before_transaction: dict[_Table, tuple[_Load, ...]] | None = None

    def run(self, script: Iterable[Effect]) -> list[Write]:
        pending = deque(script)
        while pending:
            effect = pending.popleft()
            if isinstance(effect, _COMMITS):
                self._before_transaction = None
            if not isinstance(effect, effects.Create):
                self._apply(effect)
            elif pending and isinstance(filling := pending[0], Write) and _fills(filling, effect):
                self._create(effect, self._load(filling))
                pending.popleft()
            else:
                self._create(effect, None)
        writes = self._settled()
        for routine, gone_before in self._routines.values():
            gone = {
                name: ()
                for name, table in self._dropped.items()
                if table not in gone_before and name not in self._tables
            }
            body = _Replay(self._known, dict(self._leads_to)).run(routine.body)
            writes += [inferred(pass_through(write, gone)) for write in body if write.target not in gone]
        return writes

    def _apply(self, effect: Effect) -> None:
        match effect:
            case Write():
                self._fill(self._table(self._leads_to.get(effect.target, effect.target)), self._load(effect))
            case effects.Routine(kind, name):
                self._routines[kind, name] = effect, set(self._dropped.values())
            case effects.Stream(name, table):
                self._leads_to[name] = self._leads_to.get(table, table)
            case effects.Stage(name, url):
                self._leads_to[name] = url or name
            case effects.Rename(old, new, level):
                self._move(self._moves(old, new, level))
            case effects.Swap(first, second, level):
                self._move(self._moves(first, second, level) | self._moves(second, first, level))
            case effects.CloneAll(source, target, level):
                for original, name in self._moves(source, target, level).items():
                    self._create(effects.Create(name, columns=original.columns), self._load(_clone(original, name)))
            case _ if not effect.conditional:  # What may not have run takes no lineage away.
                self._take_away(effect)

    def _take_away(self, effect: Effect) -> None:
        match effect:
            case effects.Empty(name) | effects.Opaque(target=str(name), rebuilds=True):
                self._set_loads(self._table(name), ())
            case effects.Drop(name, "pipe"):
                self._routines.pop(("pipe", name), None)
            case effects.Drop(name, level):
                self._leads_to.pop(name, None)
                for key in [key for key in self._routines if key[1].startswith(f"{name}.")]:
                    del self._routines[key]
                for table in self._within(name, level):
                    self._drop(table)
            case effects.Undrop(name):
                for found in [other for other in self._dropped if f"{other}.".startswith(f"{name}.")]:
                    self._tables[found] = self._dropped.pop(found)
                    self._tables[found].dropped = False
            case effects.AlterColumns():
                self._alter_columns(effect)
            case effects.Transaction(action):
                before = self._before_transaction or {}
                for table in before if action == "rollback" else ():
                    table.loads = before[table]
                self._before_transaction = before if action == "begin" else None

    def _create(self, create: effects.Create, load: _Load | None) -> None:
        home = self._temporary if create.temporary else self._tables
        old = home.get(create.name)
        if old and create.if_not_exists and (old.created or not load):
            return
        rewrites_itself = load and create.name in load.sources and not create.temporary
        if not old or not (create.conditional or rewrites_itself):
            if old:
                self._drop(old)
            home[create.name] = _Table(create.name, create.columns, created=True, temporary=create.temporary)
        if load:
            self._fill(home[create.name], load)

    def _load(self, write: Write) -> _Load:
        write = with_sources(inferred(write) if write.conditional else write, self._leads_to)
        self._loads.append(_Load(write, {name: (table := self._table(name), table.loads) for name in write.sources}))
        return self._loads[-1]

    def _fill(self, table: _Table, load: _Load) -> None:
        read = [source for source, _ in load.sources.values()]
        for source in read:
            source.consumed |= source is not table
        adds = load.write.mode == "append" or load.write.conditional or (table in read and not table.temporary)
        self._set_loads(table, (*table.loads, load) if adds else (load,))

    def _set_loads(self, table: _Table, loads: tuple[_Load, ...]) -> None:
        if self._before_transaction is not None:
            self._before_transaction.setdefault(table, table.loads)
        table.loads = loads

    def _alter_columns(self, change: effects.AlterColumns) -> None:
        table = self._table(change.table)
        table.columns = table.columns and change.applied_to(table.columns)
        names = dict(change.renamed) | dict.fromkeys(change.dropped, "")
        if table.temporary and table.consumed:  # What has been read from it is settled.
            table.loads = tuple(_Load(load.write, load.sources) for load in table.loads)
            self._loads += table.loads
        for load in table.loads:
            load.write = with_target_columns(load.write, names)
        for load in self._loads if names and not table.temporary else ():
            for name in [name for name, (source, _) in load.sources.items() if source is table]:
                load.write = with_source_columns(load.write, name, names)

    def _table(self, name: str) -> _Table:
        return self._temporary.get(name) or self._real(name)

    def _real(self, name: str) -> _Table:
        if name not in self._tables:
            self._tables[name] = _Table(name, tuple(self._known.get(name, ())) or None)
        return self._tables[name]

    def _home(self, table: _Table) -> dict[str, _Table]:
        return self._temporary if table.temporary else self._tables

    def _within(self, name: str, level: Level) -> list[_Table]:
        if level in ("table", "pipe"):
            return [self._table(name)]
        names = dict.fromkeys([*self._tables, *(known for known in self._known if known not in self._dropped)])
        return [self._real(table) for table in names if table.startswith(f"{name}.")]

    def _drop(self, table: _Table) -> None:
        del self._home(table)[table.name]
        table.dropped = True
        self._dropped[table.name] = table

    def _moves(self, old: str, new: str, level: Level) -> dict[_Table, str]:
        return {table: new + table.name.removeprefix(old) for table in self._within(old, level)}

    def _move(self, moves: dict[_Table, str]) -> None:
        names = {table.name: name for table, name in moves.items()}
        self._leads_to = {names.get(old, old): names.get(end, end) for old, end in self._leads_to.items()}
        for table in moves:
            del self._home(table)[table.name]
        for table, name in moves.items():
            table.name = name
            self._home(table)[name] = table

    def _settled(self) -> list[Write]:
        """Each load that holds, with its sources as they are at the end: passed through, renamed or gone."""
        kept = [*self._tables.values(), *(table for table in self._temporary.values() if not table.consumed)]
        views = {load for table in kept for load in table.loads if load.write.mode == "definition"}
        settled: dict[_Load, Write] = {}
        for load in self._loads:
            fillers: dict[str, list[Write]] = {}
            new_names: dict[str, str] = {}
            for name, (table, loads) in load.sources.items():
                heir = self._tables.get(name)
                if table.dropped and heir and load in heir.loads:  # It was built from its forerunner.
                    fillers[name] = [settled[filler] for filler in loads]
                elif table.temporary or (table.dropped and not heir):
                    # A view holds no data, so nothing reaches it through a table that is gone.
                    passes = table.created and (table.temporary or load not in views)
                    fillers[name] = [settled[filler] for filler in loads if passes]
                elif not heir:
                    new_names[name] = table.name
            write = with_sources(load.write, new_names)
            settled[load] = pass_through(write, fillers) if fillers else write
        return [moved(settled[load], table.name) for table in kept for load in table.loads]


def _fills(write: Write, create: effects.Create) -> bool:
    return write.target == create.name and write.mode != "append"


def _clone(original: _Table, name: str) -> Write:
    edges = [
        ColumnEdge(original.name, column, name, column, "direct", "identity", expression=column)
        for column in original.columns or ()
    ]
    return Write(name, (original.name,), "rebuild", edges=tuple(edges), written=original.columns)
