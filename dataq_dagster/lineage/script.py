"""What holds after a script has run once, from top to bottom."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass

from msgspec.structs import replace

from dataq_dagster.lineage.compose import pass_through
from dataq_dagster.model import effects
from dataq_dagster.model.effects import ColumnEdge, Effect, Level, Write


def final_writes(script: Iterable[Effect], *, known_tables: Mapping[str, Sequence[str]] | None = None) -> list[Write]:
    """The writes whose data is still in some table at the end, under the names that hold then.

    `known_tables` gives the columns of the tables that exist beforehand, which a cloned schema needs.
    """
    return _Replay(known_tables or {}, {}).run(script)


@dataclass(eq=False)
class _Table:
    """A table's data, which keeps its loads through any change of name."""

    name: str
    columns: Sequence[str] | None = None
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
        self._routines: dict[tuple[str, str], effects.Routine] = {}
        self._before_transaction: dict[_Table, tuple[_Load, ...]] | None = None
        self._keeps_its_rows: str | None = None  # the table of a CREATE IF NOT EXISTS that does nothing
        self._resolved: dict[_Load, Write] = {}

    def run(self, script: Iterable[Effect]) -> list[Write]:
        script = list(script)
        for effect, following in zip(script, [*script[1:], None], strict=False):
            self._apply(effect, following)
        kept = [*self._tables.values(), *(table for table in self._temporary.values() if not table.consumed)]
        writes = [_moved(self._resolve(load), table.name) for table in kept for load in table.loads]
        for routine in self._routines.values():
            writes += map(_inferred, _Replay(self._known, dict(self._leads_to)).run(routine.body))
        return writes

    def _apply(self, effect: Effect, following: Effect | None) -> None:
        match effect:
            case Write():
                self._write(effect)
            case effects.Create():
                self._create(effect, following if isinstance(following, Write) and following.mode != "append" else None)
            case effects.Routine(kind=kind, name=name):
                self._routines[kind, name] = effect
            case effects.Stream(name=name, table=table):
                self._leads_to[name] = self._leads_to.get(table, table)
            case effects.Stage(name=name, url=url):
                self._leads_to[name] = url or name
            case effects.AlterColumns():
                self._alter_columns(effect)
            case effects.Transaction(action=action, conditional=False):
                self._transaction(action)
            case (
                effects.Empty(name=name, conditional=False)
                | effects.Opaque(target=str(name), rebuilds=True, conditional=False)
            ):
                self._set_loads(self._table(name), ())
            case effects.Drop(name=name, level="pipe"):
                self._routines.pop(("pipe", name), None)
            case (
                effects.Drop(conditional=False)
                | effects.Undrop()
                | effects.Rename()
                | effects.Swap()
                | effects.CloneAll()
            ):
                self._before_transaction = None  # DDL commits.
                self._rearrange(effect)

    def _rearrange(self, effect: Effect) -> None:
        match effect:
            case effects.Drop(name=name, level=level):
                for table in self._within(name, level):
                    del self._home(table)[table.name]
                    table.dropped = True
                    self._dropped[table.name] = table
                self._leads_to.pop(name, None)
            case effects.Undrop(name=name):
                for found in [other for other in self._dropped if f"{other}.".startswith(f"{name}.")]:
                    self._tables[found] = self._dropped.pop(found)
                    self._tables[found].dropped = False
            case effects.Rename(old=old, new=new, level=level) if level != "pipe":
                self._move(self._moves(old, new, level))
            case effects.Swap(first=first, second=second, level=level):
                self._move(self._moves(first, second, level) | self._moves(second, first, level))
            case effects.CloneAll(source=source, target=target, level=level):
                for table, name in self._moves(source, target, level).items():
                    edges = [
                        ColumnEdge(table.name, column, name, column, "direct", "identity", expression=column)
                        for column in table.columns or ()
                    ]
                    self._create(effects.Create(name, columns=tuple(table.columns or ()) or None), None)
                    self._write(Write(name, (table.name,), "rebuild", edges=tuple(edges)))

    def _create(self, create: effects.Create, write: Write | None) -> None:
        self._before_transaction = None
        home = self._temporary if create.temporary else self._tables
        old = home.get(create.name)
        fills_it = write is not None and write.target == create.name
        if old and create.if_not_exists and (old.created or not fills_it):
            self._keeps_its_rows = create.name if fills_it else None
        elif not (old and create.conditional) and not (
            fills_it and write and create.name in write.sources and (old or not create.temporary)
        ):
            home[create.name] = _Table(create.name, create.columns, created=True, temporary=create.temporary)
            if fills_it and write and create.name in write.sources:  # It hides the real table that it is filled from.
                home[create.name].loads = (self._load(write, self._real),)
                self._keeps_its_rows = create.name

    def _write(self, write: Write) -> None:
        if self._keeps_its_rows == write.target:
            self._keeps_its_rows = None
            return
        table = self._table(self._leads_to.get(write.target, write.target))
        load = self._load(_inferred(write) if write.conditional else write, self._table)
        for source, _ in load.sources.values():
            source.consumed |= source is not table
        replaces = write.mode != "append" and not write.conditional and write.target not in write.sources
        self._set_loads(table, (load,) if replaces else (*table.loads, load))

    def _load(self, write: Write, find: Callable[[str], _Table]) -> _Load:
        write = _with_sources(write, self._leads_to)
        return _Load(write, {name: (table := find(name), table.loads) for name in write.sources})

    def _set_loads(self, table: _Table, loads: tuple[_Load, ...]) -> None:
        if self._before_transaction is not None:
            self._before_transaction.setdefault(table, table.loads)
        table.loads = loads

    def _transaction(self, action: str) -> None:
        if action == "rollback":
            for table, loads in (self._before_transaction or {}).items():
                table.loads = loads
        self._before_transaction = (self._before_transaction or {}) if action == "begin" else None

    def _alter_columns(self, change: effects.AlterColumns) -> None:
        table = self._table(change.table)
        table.columns = table.columns and change.applied_to(tuple(table.columns))
        names: dict[str, str | None] = {**dict(change.renamed), **dict.fromkeys(change.dropped)}
        if not names or change.conditional:
            return
        table.loads = tuple(_Load(_with_target_columns(load.write, names), load.sources) for load in table.loads)
        for other in self._tables.values() if not table.temporary else ():
            for load in other.loads:
                for name, (source, loads) in load.sources.items():
                    if source is table:
                        load.write = _with_source_columns(load.write, name, names)
                        renamed = tuple(_Load(_with_target_columns(old.write, names), old.sources) for old in loads)
                        load.sources[name] = (source, renamed)

    def _table(self, name: str) -> _Table:
        return self._temporary.get(name) or self._real(name)

    def _real(self, name: str) -> _Table:
        if name not in self._tables:
            self._tables[name] = _Table(name, self._known.get(name))
        return self._tables[name]

    def _home(self, table: _Table) -> dict[str, _Table]:
        return self._temporary if table.temporary else self._tables

    def _within(self, name: str, level: Level) -> list[_Table]:
        if level == "table":
            return [self._table(name)]
        names = dict.fromkeys([*self._tables, *(known for known in self._known if known not in self._dropped)])
        return [self._real(table) for table in names if table.startswith(f"{name}.")]

    def _moves(self, old: str, new: str, level: Level) -> dict[_Table, str]:
        return {table: new + table.name.removeprefix(old) for table in self._within(old, level)}

    def _move(self, moves: dict[_Table, str]) -> None:
        for table in moves:
            del self._home(table)[table.name]
        for table, name in moves.items():
            table.name = name
            self._home(table)[name] = table

    def _resolve(self, load: _Load) -> Write:
        """A load with its sources as they are at the end: passed through, renamed or gone."""
        if load not in self._resolved:
            fillers: dict[str, list[Write]] = {}
            new_names: dict[str, str] = {}
            for name, (table, loads) in load.sources.items():
                if table.temporary or (name not in self._tables and table.dropped):
                    fillers[name] = [self._resolve(filler) for filler in loads] if table.created else []
                elif name not in self._tables:
                    new_names[name] = table.name
            write = _with_sources(load.write, new_names)
            self._resolved[load] = pass_through(write, fillers) if fillers else write
        return self._resolved[load]


def _inferred(write: Write) -> Write:
    return replace(
        write, confidence="inferred", edges=tuple(replace(edge, confidence="inferred") for edge in write.edges)
    )


def _moved(write: Write, target: str) -> Write:
    if write.target == target:
        return write
    return replace(write, target=target, edges=tuple(replace(edge, target=target) for edge in write.edges))


def _with_sources(write: Write, names: Mapping[str, str]) -> Write:
    if not any(source in names for source in write.sources):
        return write
    edges = [replace(edge, source=names.get(edge.source, edge.source)) for edge in write.edges]
    return replace(
        write,
        sources=tuple(dict.fromkeys(names.get(source, source) for source in write.sources)),
        edges=tuple(edges),
        copied=tuple(names.get(source, source) for source in write.copied),
    )


def _with_target_columns(write: Write, names: Mapping[str, str | None]) -> Write:
    edges = [
        replace(edge, target_column=names.get(edge.target_column or "", edge.target_column)) for edge in write.edges
    ]
    return replace(write, edges=tuple(edge for edge in edges if edge.target_column or edge.kind == "indirect"))


def _with_source_columns(write: Write, source: str, names: Mapping[str, str | None]) -> Write:
    edges = [
        replace(edge, source_column=names.get(edge.source_column, edge.source_column) or "")
        if edge.source == source
        else edge
        for edge in write.edges
    ]
    return replace(write, edges=tuple(edge for edge in edges if edge.source_column))
