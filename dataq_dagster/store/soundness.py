"""Which landed files are damaged. One is read in full only if it has changed since it was found sound."""

from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

import msgspec

from dataq_dagster.store import days
from dataq_dagster.store.landing import Landing
from dataq_dagster.store.layout import stamp, write_whole


def damaged_files(landing: Landing, *, just_written: Iterable[Path] = ()) -> list[Path]:
    record = landing.folder / ".sound.json"
    known: dict[str, str] = {}
    with suppress(FileNotFoundError, msgspec.DecodeError, UnicodeDecodeError):
        known = msgspec.json.decode(record.read_bytes(), type=dict[str, str])
    trusted = set(just_written)
    stamps = {path: stamp(path) for path in landing.log_files()}
    sound = {
        path.name: now
        for path, now in stamps.items()
        if path in trusted or known.get(path.name) == now or days.is_sound(path)
    }
    if sound != known:
        write_whole(record, msgspec.json.encode(sound))
    return [path for path in stamps if path.name not in sound]
