"""Reading each shape once: from the cache where it can be, and otherwise on every core."""

from collections.abc import Callable, Collection, Iterable
from hashlib import blake2b

import msgspec
from msgspec.structs import replace

from dataq_dagster.model.effects import Context, Reading
from dataq_dagster.model.inventory import Definition
from dataq_dagster.model.landed import ShapeText
from dataq_dagster.model.vocabulary import Dialect
from dataq_dagster.sql.version import PARSER_VERSION
from dataq_dagster.sql.workers import guarded_map
from dataq_dagster.store.layout import Store
from dataq_dagster.store.readings import Columns, ReadingCache, digest_of
from dataq_dagster.sync.results import Progress

_CACHE_LAYOUT = 1  # Raise it when `parsing` or `with_reports` would give another result.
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
            from dataq_dagster.sync.parsing import read_shape

            text = msgspec.msgpack.decode(self.cache.value(self.cache.variants(shape)[0][2], "text"), type=ShapeText)
            row = len(self.cache.table)
            self.cache.add([read_shape(columns, replace(text, sql=self.sql(shape)))])
            self.in_use.add(row)
            self.parsed += 1
        return _decode_reading(self.cache.value(row, "reading") or self.cache.value(row, "outline"))

    def _find(self, shape: int, columns: Columns, digests: dict[tuple[str, ...], str]) -> int | None:
        for consulted, digest, row in self.cache.variants(shape):
            if digest == (digests.get(consulted) or digests.setdefault(consulted, digest_of(consulted, columns))):
                self.in_use.add(row)
                return row
        return None

    def _read_all(self, texts: list[ShapeText], columns: Columns, progress: Progress | None) -> None:
        # Imported here, so that a sync with nothing to parse does not load the parser.
        from dataq_dagster.sync.parsing import read_shape, unread_shape

        rows = []
        for done, row in enumerate(guarded_map(read_shape, texts, shared=columns, on_failure=unread_shape), 1):
            rows.append(row)
            if progress and done % 100 == 0:
                progress("Reading SQL", done, len(texts))
            if len(rows) == _SAVE_EVERY or done == len(texts):
                self.cache.add(rows)
                self.cache.save()
                rows = []
        self.parsed += len(texts)
