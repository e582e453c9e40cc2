"""Reading each shape once: from the cache where it can be, and otherwise on every core."""

from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import contextmanager
from hashlib import blake2b
from typing import Any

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
_SAVE_EVERY = 5_000
_decode_reading = msgspec.msgpack.Decoder(Reading).decode


def shape_id(*parts: object) -> int:
    return int.from_bytes(blake2b(repr(parts).encode(), digest_size=8).digest())


def definition_text(definition: Definition, dialect: Dialect) -> ShapeText:
    shape = shape_id(dialect, definition.kind, definition.name, definition.sql)
    return ShapeText(shape, Context(dialect), definition.sql, definition=replace(definition, sql=""))


Used = list[int | dict[str, Any]]
"""Readings that a forked process used: by row if the cache had them already, and otherwise whole."""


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
            row = self._add(read_shape(columns, replace(text, sql=self.sql(shape))))
        return _decode_reading(self.cache.value(row, "reading") or self.cache.value(row, "outline"))

    @contextmanager
    def noting(self) -> Iterator[Used]:
        """The list is filled when the block ends, for the parent process to `adopt`."""
        used: Used = []
        earlier, self.in_use = self.in_use, set()
        yield used
        used += (self.cache.unsaved(row) or row for row in self.in_use)
        earlier |= self.in_use
        self.in_use = earlier

    def adopt(self, used: Used) -> None:
        self.in_use.update(self._add(row) if isinstance(row, dict) else row for row in used)

    def _add(self, reading: dict[str, Any]) -> int:
        before = len(self.cache)
        row = self.cache.add(reading)
        self.parsed += len(self.cache) - before
        self.in_use.add(row)
        return row

    def _find(self, shape: int, columns: Columns, digests: dict[tuple[str, ...], str]) -> int | None:
        for consulted, digest, row in self.cache.variants(shape):
            if digest == (digests.get(consulted) or digests.setdefault(consulted, digest_of(consulted, columns))):
                self.in_use.add(row)
                return row
        return None

    def _read_all(self, texts: list[ShapeText], columns: Columns, progress: Progress | None) -> None:
        # Imported here, so that a sync with nothing to parse does not load the parser.
        from dataq_dagster.sync.parsing import read_shape, unread_shape

        for done, reading in enumerate(guarded_map(read_shape, texts, shared=columns, on_failure=unread_shape), 1):
            self._add(reading)
            if progress and done % 100 == 0:
                progress("Reading SQL", done, len(texts))
            if done % _SAVE_EVERY == 0 or done == len(texts):
                self.cache.save()
