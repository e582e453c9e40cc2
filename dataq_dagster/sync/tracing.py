"""Tracing the columns of an account's loads on every core."""

from collections.abc import Iterator

import msgspec

from dataq_dagster.lineage.current.assembly import Assembly, TracedLoad
from dataq_dagster.lineage.current.loads import LoadState
from dataq_dagster.sql.workers import guarded_map
from dataq_dagster.sync.reading import Readings, Used

_LOADS_AT_ONCE = 100
_LOADS_WORTH_A_POOL = 2_000
_decode = msgspec.msgpack.Decoder(list[TracedLoad]).decode


def trace_all(assembly: Assembly, readings: Readings) -> Iterator[TracedLoad]:
    states = assembly.states
    if len(states) < _LOADS_WORTH_A_POOL:
        yield from map(assembly.trace, states)
        return

    def trace(_: object, chunk: list[LoadState]) -> tuple[bytes, Used]:
        with readings.noting() as used:
            # Pickling so many small records would take as long as tracing them.
            return msgspec.msgpack.encode(list(map(assembly.trace, chunk))), used

    chunks = [states[start : start + _LOADS_AT_ONCE] for start in range(0, len(states), _LOADS_AT_ONCE)]
    for traced, used in guarded_map(trace, chunks, shared=None, on_failure=lambda c, _: trace(None, c), per_process=2):
        readings.adopt(used)
        yield from _decode(traced)
