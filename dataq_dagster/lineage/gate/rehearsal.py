"""Playing out a change's renames, swaps and short-lived tables, to learn what it would leave behind."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

from msgspec.structs import replace

from dataq_dagster import identity
from dataq_dagster.lineage.compose import pass_through
from dataq_dagster.lineage.gate.outcome import Outcome
from dataq_dagster.model import effects
from dataq_dagster.model.effects import ColumnEdge, Effect, Read, Write


@dataclass(eq=False)
class _Table:
    key: str  # the published name, or one that no table can have
    name: str
    columns: tuple[str, ...] = ()
    published: bool = False
    temporary: bool = False
    hides: "_Table | None" = None

    @property
    def made_here(self) -> bool:
        return "\0" in self.key


class Rehearsal:
    """Plays effects against a copy of the published tables. A table's columns are empty where they are not known."""

    def __init__(self, published: Mapping[str, Sequence[str]]) -> None:
        self._published = published
        self._live = {name: _Table(name, name, tuple(columns), published=True) for name, columns in published.items()}
        self._by_key = dict(self._live)
        self._dropped: dict[str, _Table] = {}
        self._streams: dict[str, str] = {}
        self._procedures: set[str] = set()
        self._bodies: list[Outcome] = []
        self._so_far = Outcome()
        self.recognised: set[str] = set()
        """The published tables that the effects have named."""

    @property
    def tables(self) -> dict[str, tuple[str, ...]]:
        return {name: table.columns for name, table in self._live.items() if table.columns}

    def play(self, steps: Iterable[Effect]) -> None:
        for effect in steps:
            self._play_data(effect)
            self._play_names(effect)

    def outcomes(self) -> list[Outcome]:
        """That of the statements themselves, then that of each routine which they define, were it to run."""
        outcome = replace(
            self._so_far, writes=list(self._lasting_writes()), added=[], dropped=[], lost=list(self._so_far.lost)
        )
        outcome.calls = [name for name in outcome.calls if name not in self._procedures]
        outcome.renamed = list(outcome.renamed)
        for name, columns in self._published.items():
            if (table := self._real(name)) is None:
                outcome.lost.append((name, None))
                outcome.dropped += [name] if name in self._dropped else []
            elif table.columns != tuple(columns):
                outcome.lost += [(name, column) for column in columns if column not in table.columns]
                outcome.added += [(name, column) for column in table.columns if column not in columns]
        for name in self._live:
            if table := self._real(name):
                if table.published and table.key != name:
                    outcome.renamed.append(((table.key, None), (name, None)))
                if name not in self._published:
                    outcome.added.append((name, None))
        outcome.lost = list(dict.fromkeys(outcome.lost))
        return [outcome, *self._bodies]

    def _play_data(self, effect: Effect) -> None:
        match effect:
            case Write():
                keys = {name: self._find(name).key for name in (effect.target, *effect.sources)}
                self._so_far.writes.append(_relabelled(effect, keys))
            case Read():
                columns = tuple((self._streams.get(name, name), column) for name, column in effect.columns)
                target = effect.deletes_from and self._find(effect.deletes_from).name
                self._so_far.reads.append(Read(effect.tables, columns, target))
            case effects.Empty(name=name):
                self._so_far.emptied.append(self._find(name).key)
            case effects.AlterColumns():
                self._alter(self._find(effect.table), effect)
            case effects.CloneAll(source=source, target=target):
                for old, new in self._within(source, target):
                    self._create(effects.Create(new, columns=self._live[old].columns))
                    self._so_far.writes.append(_copy(self._live[old], self._live[new]))
            case effects.Call(procedure=name) if "SYSTEM$" not in name:
                self._so_far.calls.append(name)
            case effects.Routine(name=name, body=body):
                self._procedures.add(name)
                inner = Rehearsal({name: table.columns for name, table in self._live.items()})
                inner._procedures, inner._streams = self._procedures, dict(self._streams)
                inner.play(body)
                self._bodies += inner.outcomes()
                self.recognised |= self._published.keys() & inner.recognised

    def _play_names(self, effect: Effect) -> None:
        match effect:
            case effects.Create():
                self._create(effect)
            case effects.Stream(name=name, table=table):
                self._streams[name] = self._streams.get(table, table)
            case effects.Rename(level="table", old=old, new=new):
                self._move([(old, new)])
            case effects.Swap(level="table", first=first, second=second):
                self._move([(first, second), (second, first)])
            case effects.Rename(level="schema" | "database", old=old, new=new):
                self._move(self._within(old, new))
            case effects.Swap(level="schema" | "database", first=first, second=second):
                self._move(self._within(first, second) + self._within(second, first))
            case effects.Drop(conditional=True, name=name):
                # It may not run, so it breaks what uses the table and excuses nothing.
                self._so_far.lost += [(table, None) for table in self._published if f"{table}.".startswith(f"{name}.")]
            case effects.Drop(level="table", name=name):
                self._drop(name)
            case effects.Drop(level="schema" | "database", name=name):
                for inside in [table for table in self._live if table.startswith(f"{name}.")]:
                    self._drop(inside)
                    self._so_far.swept.append(inside)
            case effects.Undrop(name=name):
                back = {key: table for key, table in self._dropped.items() if f"{key}.".startswith(f"{name}.")}
                self._live |= back
                self._so_far.unknown_tables += [] if back else [name]

    def _find(self, name: str) -> _Table:
        name = self._streams.get(name, name)
        if name not in self._live:
            if identity.is_table(name):
                self._so_far.unknown_tables.append(name)
            return self._by_key.setdefault(name, _Table(name, name))
        self.recognised |= self._published.keys() & {name}
        return self._live[name]

    def _real(self, name: str) -> _Table | None:
        table = self._live.get(name)
        return table.hides if table and table.temporary else table

    def _create(self, create: effects.Create) -> None:
        old = self._find(create.name) if create.name in self._live else None
        if old and (old.temporary or not create.temporary):
            if not create.if_not_exists:
                old.columns = create.columns or ()
                self._so_far.emptied.append(old.key)
            return
        key = f"{create.name}\0{len(self._by_key)}"
        new = _Table(key, create.name, create.columns or (), temporary=create.temporary, hides=old)
        self._live[create.name] = self._by_key[key] = new
        if old:  # Its query may read the table that it is about to hide, and no edge tells the two apart.
            self._so_far.writes.append(_copy(old, new))

    def _alter(self, table: _Table, alter: effects.AlterColumns) -> None:
        # Databricks keeps a column's case, and matches it in any.
        stored = {column.lower(): column for column in table.columns} | {column: column for column in table.columns}
        alter = replace(
            alter,
            dropped=tuple(stored.get(column, column) for column in alter.dropped),
            renamed=tuple((stored.get(old, old), new) for old, new in alter.renamed),
            retyped=tuple(stored.get(column, column) for column in alter.retyped),
        )
        table.columns = alter.applied_to(table.columns) if table.columns else ()
        if table.published:
            self._so_far.lost += [(table.key, column) for column in (*alter.dropped, *dict(alter.renamed))]
            self._so_far.renamed += [((table.key, old), (table.name, new)) for old, new in alter.renamed]
            self._so_far.retyped += [(table.key, column) for column in alter.retyped]
        for old, new in alter.renamed if not table.published else ():
            edge = ColumnEdge(table.key, old, table.key, new, "direct", "identity")
            self._so_far.writes.append(Write(table.key, (table.key,), edges=(edge,), written=(new,)))

    def _move(self, moves: list[tuple[str, str]]) -> None:
        tables = [(self._find(old), new) for old, new in moves]
        for old, _ in moves:
            self._vacate(old)
        for table, new in tables:
            table.name, table.hides = new, self._live.get(new) if table.temporary else None
            self._live[new] = table

    def _drop(self, name: str) -> None:
        if table := self._vacate(name):
            self._dropped[name] = table
        elif identity.is_table(name) and not self._streams.pop(name, None):
            self._so_far.unknown_drops.append(name)

    def _vacate(self, name: str) -> _Table | None:
        self.recognised |= self._published.keys() & {name}
        table = self._live.pop(name, None)
        if table and table.hides:
            self._live[name] = table.hides
        return table

    def _within(self, container: str, other: str) -> list[tuple[str, str]]:
        pairs = [
            (name, other + name.removeprefix(container)) for name in self._live if name.startswith(f"{container}.")
        ]
        self._so_far.unknown_tables += [] if pairs else [container]
        return pairs

    def _lasting_writes(self) -> Iterator[Write]:
        read = {source for write in self._so_far.writes for source in write.sources if source != write.target}
        fillers: dict[str, list[Write]] = {}
        for written in self._so_far.writes:
            write, table = pass_through(written, fillers), self._by_key[written.target]
            short_lived = table.made_here and self._real(table.name) is not table
            if short_lived:
                fillers.setdefault(table.key, []).append(write)
            # A temporary table that nothing here reads is left for whatever comes next in the session.
            if not short_lived or (self._live.get(table.name) is table and table.key not in read):
                names = {key: self._by_key[key].name for key in write.sources if self._by_key[key].made_here}
                yield _without_loops(_relabelled(write, names, table.name))


def _copy(source: _Table, target: _Table) -> Write:
    edges = tuple(ColumnEdge(source.key, column, target.key, column, "direct", "identity") for column in source.columns)
    return Write(target.key, (source.key,), "rebuild", edges=edges, written=source.columns or None)


def _without_loops(write: Write) -> Write:
    """As it would be published: one column may feed another of its table, but nothing feeds itself."""
    edges = (e for e in write.edges if e.source != e.target or e.target_column not in (None, e.source_column))
    return replace(write, edges=tuple(edges))


def _relabelled(write: Write, names: Mapping[str, str], target: str | None = None) -> Write:
    target = target or names[write.target]
    return replace(
        write,
        target=target,
        sources=tuple(names.get(source, source) for source in write.sources),
        edges=tuple(replace(edge, source=names.get(edge.source, edge.source), target=target) for edge in write.edges),
    )
