"""Reading outside SQL, in which one text may define the tables that another reads."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path

import msgspec
from msgspec import Struct

from dataq_dagster.model import effects
from dataq_dagster.model.effects import Context, Problem
from dataq_dagster.model.graph import Asset
from dataq_dagster.model.inventory import Definition
from dataq_dagster.sql.script import ReadStatement
from dataq_dagster.sql.statement import read_definition, read_statements
from dataq_dagster.sql.version import PARSER_VERSION
from dataq_dagster.sql.workers import guarded_map
from dataq_dagster.store.layout import write_whole
from dataq_dagster.sync.outside.landing import digest
from dataq_dagster.sync.outside.names import Names

_MAX_ROUNDS = 100  # A longer chain of `select *` ends in unknown columns, which the reader reports.


class Text(Struct, frozen=True):
    """A script, or the query that `defines` a table."""

    namespace: str
    context: Context
    sql: str
    defines: str | None = None


class _Outcome(Struct):
    statements: list[ReadStatement]
    consulted: dict[str, list[str]]

    def holds(self, text: Text, names: Names) -> bool:
        return all(
            list(names.columns.get(Asset(text.namespace, name), ())) == columns
            for name, columns in self.consulted.items()
        )


class _Catalog(dict[str, Sequence[str]]):
    """One namespace's tables, fetched as the reader asks for them, so that it ends up holding what was consulted."""

    def __init__(self, names: Names, namespace: str) -> None:
        self._names, self._namespace = names, namespace

    def get(self, name: str, default: object = None, /) -> Sequence[str]:
        return self.setdefault(name, self._names.columns.get(Asset(self._namespace, name), ()))


def read_texts(texts: Iterable[Text], names: Names, cache: Path) -> dict[Text, list[ReadStatement]]:
    """Each text's statements. A text is read again only when a table that it consulted has other columns."""
    keys = {text: digest(text, PARSER_VERSION) for text in texts}
    cached = _load(cache)
    used: dict[str, list[_Outcome]] = defaultdict(list)
    outcomes: dict[Text, _Outcome] = {}
    for _ in range(_MAX_ROUNDS):
        stale = [text for text in keys if text not in outcomes or not outcomes[text].holds(text, names)]
        if not stale:
            break
        found = {text: old for text in stale for old in cached.get(keys[text], ()) if old.holds(text, names)}
        fresh = [text for text in stale if text not in found]
        found.update(zip(fresh, guarded_map(_read, fresh, shared=names, on_failure=_failed), strict=True))
        for text, outcome in found.items():
            used[keys[text]].append(outcome)
        outcomes |= found
        for table, columns in _tables_defined({text: outcomes[text] for text in keys}).items():
            names.learn(table, columns)
    # A timeout may not happen again, so it is not kept.
    kept = {key: found for key, found in used.items() if not any(map(_was_stopped, found))}
    if kept != cached:
        write_whole(cache, msgspec.msgpack.encode(kept))
    return {text: outcome.statements for text, outcome in outcomes.items()}


def _load(cache: Path) -> dict[str, list[_Outcome]]:
    try:
        return msgspec.msgpack.decode(cache.read_bytes(), type=dict[str, list[_Outcome]])
    except (FileNotFoundError, msgspec.DecodeError):
        return {}


def _read(names: Names, text: Text) -> _Outcome:
    catalog = _Catalog(names, text.namespace)
    if text.defines:
        reading = read_definition(Definition(text.defines, text.sql), text.context.dialect, catalog)
        statements = [ReadStatement(1, text.sql, reading.effects, reading.problems)]
    else:
        statements = read_statements(text.sql, text.context, catalog)
    return _Outcome(statements, {name: list(columns) for name, columns in catalog.items()})


def _failed(text: Text, problem: Problem) -> _Outcome:
    return _Outcome([ReadStatement(1, text.sql, (effects.Opaque(problem.reason, text.defines),), (problem,))], {})


def _was_stopped(outcome: _Outcome) -> bool:
    return any(problem.code in ("timeout", "crash") for read in outcome.statements for problem in read.problems)


def effects_of(statements: Iterable[ReadStatement]) -> Iterator[effects.Effect]:
    return (effect for statement in statements for effect in statement.effects)


def _tables_defined(outcomes: Mapping[Text, _Outcome]) -> dict[Asset, tuple[str, ...]]:
    tables: dict[str, dict[str, tuple[str, ...]]] = defaultdict(dict)
    for text, outcome in outcomes.items():
        known = tables[text.namespace]
        for effect in effects_of(outcome.statements):
            match effect:
                case effects.Create(temporary=False, columns=tuple(columns)):
                    known[effect.name] = columns
                case effects.Write(written=tuple(columns)) if text.defines:
                    known[effect.target] = columns
                case effects.AlterColumns(table=name) if name in known:
                    known[name] = effect.applied_to(known[name])
                case effects.Rename(old=name) if name in known:
                    known[effect.new] = known.pop(name)
    return {Asset(namespace, name): columns for namespace in tables for name, columns in tables[namespace].items()}
