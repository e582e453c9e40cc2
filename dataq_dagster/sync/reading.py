"""Reading each shape once: from the cache where it can be, and otherwise on every core."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from hashlib import blake2b
from typing import Any

import msgspec
from msgspec.structs import replace

from dataq_dagster.lineage.reported import with_reports
from dataq_dagster.model.effects import Context, Effect, Opaque, Problem, Read, Reading, Routine, Write
from dataq_dagster.model.inventory import Definition
from dataq_dagster.model.landed import ShapeText
from dataq_dagster.model.log import Reported
from dataq_dagster.model.vocabulary import Dialect
from dataq_dagster.sql.version import PARSER_VERSION
from dataq_dagster.store.layout import Store
from dataq_dagster.store.readings import ReadingCache
from dataq_dagster.sync.results import Progress

Columns = Mapping[str, Sequence[str] | None]

_CACHE_LAYOUT = 1  # Raise it when `_row` or `with_reports` would give another result.
_SAVE_EVERY = 20_000
_decode_reading = msgspec.msgpack.Decoder(Reading).decode


def shape_id(*parts: object) -> int:
    return int.from_bytes(blake2b(repr(parts).encode(), digest_size=8).digest())


def definition_text(definition: Definition, dialect: Dialect) -> ShapeText:
    shape = shape_id(dialect, definition.kind, definition.name, definition.sql)
    return ShapeText(shape, Context(dialect), definition.sql, definition=replace(definition, sql=""))


class Readings:
    def __init__(self, store: Store, *, retry_timeouts: bool = False) -> None:
        self.cache = ReadingCache(store, f"{PARSER_VERSION}-{_CACHE_LAYOUT}", "timeout" if retry_timeouts else None)
        self.parsed = 0
        self.in_use: set[int] = set()

    def ensure(
        self,
        shapes: Collection[int],
        texts: Callable[[list[int]], Iterable[ShapeText]],
        columns: Columns,
        progress: Progress | None = None,
    ) -> dict[int, int]:
        """The cache's row for each shape as read against `columns`. `texts` is asked only for those that it lacks."""
        digests: dict[tuple[str, ...], str] = {}
        rows = {shape: self._find(shape, columns, digests) for shape in shapes}
        if missing := [shape for shape, row in rows.items() if row is None]:
            self._read_all(list(texts(missing)), columns, progress)
            rows |= {shape: self._find(shape, columns, digests) for shape in missing}
        return {shape: row for shape, row in rows.items() if row is not None}

    def outline(self, row: int) -> Reading:
        return _decode_reading(self.cache.value(row, "outline"))

    def sql(self, shape: int) -> str | None:
        sql: str | None = self.cache.value(self.cache.variants(shape)[0][2], "sql")
        return sql

    def read(self, shape: int, columns: Columns) -> Reading:
        """A shape that `ensure` has met, against other columns."""
        row = self._find(shape, columns, {})
        if row is None:
            text = msgspec.msgpack.decode(self.cache.value(self.cache.variants(shape)[0][2], "text"), type=ShapeText)
            row = len(self.cache.table)
            self.cache.add([_read(columns, replace(text, sql=self.sql(shape)))])
            self.in_use.add(row)
            self.parsed += 1
        return _decode_reading(self.cache.value(row, "reading") or self.cache.value(row, "outline"))

    def _find(self, shape: int, columns: Columns, digests: dict[tuple[str, ...], str]) -> int | None:
        for consulted, digest, row in self.cache.variants(shape):
            if digest == (digests.get(consulted) or digests.setdefault(consulted, _digest(consulted, columns))):
                self.in_use.add(row)
                return row
        return None

    def _read_all(self, texts: list[ShapeText], columns: Columns, progress: Progress | None) -> None:
        # Imported here and in `_read`, so that a sync with nothing to parse does not load the parser.
        from dataq_dagster.sql.workers import guarded_map

        rows = []
        for done, row in enumerate(guarded_map(_read, texts, shared=columns, on_failure=_unread), 1):
            rows.append(row)
            if progress and done % 100 == 0:
                progress("Reading SQL", done, len(texts))
            if len(rows) == _SAVE_EVERY or done == len(texts):
                self.cache.add(rows)
                self.cache.save()
                rows = []
        self.parsed += len(texts)


def _digest(consulted: Sequence[str], columns: Columns) -> str:
    known = "\n".join("\t".join(columns.get(name) or ()) for name in consulted)
    return blake2b(known.encode(), digest_size=8).hexdigest()


def _read(columns: Any, text: ShapeText) -> dict[str, Any]:
    from dataq_dagster.sql.statement import read_cut, read_definition, read_statement

    if text.sql is None:
        reading = Reading()
    elif text.definition:
        reading = read_definition(replace(text.definition, sql=text.sql), text.context.dialect, columns)
    elif text.cut:
        reading = read_cut(text.sql, text.context)
    else:
        reading = read_statement(text.sql, text.context, columns)
    return _row(text, reading, columns)


def _unread(text: ShapeText, problem: Problem) -> dict[str, Any]:
    from dataq_dagster.sql.statement import read_cut

    likely = read_cut(text.sql or "", text.context).effects
    effects = tuple(replace(effect, reason=problem.reason) for effect in likely if isinstance(effect, Opaque))
    return _row(text, Reading(effects, (problem,)), {})


def _row(text: ShapeText, reading: Reading, columns: Columns) -> dict[str, Any]:
    if text.reported:
        reports = msgspec.json.decode(text.reported, type=list[Reported])
        reading = with_reports(reading, reports, text.context.dialect)
    outline = replace(reading, effects=tuple(map(_outline, reading.effects)))
    reads: dict[str, list[str]] = defaultdict(list)
    for effect in reading.effects:
        if isinstance(effect, Read) and not effect.deletes_from:
            reads |= {table: [] for table in effect.tables if table not in reads}
            for table, column in effect.columns:
                reads[table].append(column)
    # Lesser problems may go away once the replay knows more columns, so it reports them itself.
    unreadable = not reading.effects or any(isinstance(effect, Opaque) for effect in reading.effects)
    problem = reading.problems[0] if reading.problems and unreadable else None
    return {
        "shape": text.id,
        "consulted": reading.consulted,
        "digest": _digest(reading.consulted, columns),
        "sql": text.sql,
        "text": msgspec.msgpack.encode(replace(text, sql=None)),
        "outline": msgspec.msgpack.encode(outline),
        "reading": None if outline == reading else msgspec.msgpack.encode(reading),
        "reads": [{"name": table, "columns": names} for table, names in reads.items()],
        "problem_code": problem and problem.code,
        "problem": problem and problem.reason,
    }


def _outline(effect: Effect) -> Effect:
    match effect:
        case Write():
            return replace(effect, edges=(), written=None, untraced=())
        case Routine():
            return replace(effect, body=tuple(map(_outline, effect.body)))
    return effect
