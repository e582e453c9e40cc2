"""What each outside input last taught us, kept so that a broken file loses nothing."""

import os
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass
from hashlib import sha256
from pathlib import Path
from typing import Generic, TypeVar

import msgspec
from msgspec import Struct

from dataq_dagster.model.errors import SourceError
from dataq_dagster.model.graph import Unread
from dataq_dagster.model.inventory import Note
from dataq_dagster.sources.text_files import reading
from dataq_dagster.store.layout import Store, write_if_changed

Content = TypeVar("Content")


class Landed(Struct, Generic[Content]):
    content: Content | None = None
    faults: list[Note] = []


@dataclass(frozen=True)
class Slot(Generic[Content]):
    """The landed file of one input."""

    path: Path
    origin: str
    content_type: type[Content]

    @classmethod
    def of(cls, store: Store, kind: str, given: Path, content_type: type[Content]) -> "Slot[Content]":
        key = digest(os.path.relpath(given, store.root))  # relative, so that a project can be moved
        return cls(landing_folder(store) / f"{kind}-{key}.json", str(given), content_type)

    def landed(self) -> Landed[Content]:
        try:
            decoder = msgspec.json.Decoder(Landed[self.content_type])  # type: ignore[name-defined]
            return decoder.decode(self.path.read_bytes())
        except (FileNotFoundError, msgspec.DecodeError):
            return Landed(faults=[Note("not_landed", f"{self.origin} has not been read yet. Run `dataq sync`.")])

    def land(self, read: Callable[[Content | None, list[Note]], Content]) -> list[Note]:
        """Land `read(earlier content, faults)`. If it fails, the earlier content stays."""
        earlier = self.landed().content
        faults: list[Note] = []
        try:
            with reading(Path(self.origin)):
                encoded = msgspec.json.encode(Landed(read(earlier, faults), faults))
        except SourceError as error:
            kept = "" if earlier is None else " Its last good reading is kept."
            faults = [Note(error.kind, error.advice + kept)]
            encoded = msgspec.json.encode(Landed(earlier, faults))
        write_if_changed(self.path, encoded)
        return faults

    def content(self, unread: list[Unread]) -> Content | None:
        """What has landed. Its faults are added to `unread`."""
        landed = self.landed()
        unread += [Unread(self.origin, fault.code, fault.message) for fault in landed.faults]
        return landed.content


def landing_folder(store: Store) -> Path:
    return store.landing / "outside"


def files_under(given: Path, suffixes: Collection[str]) -> dict[str, Path]:
    """The file itself, or a folder's files at any depth less hidden ones, by their names within it."""
    if not given.exists():
        raise SourceError("file_unreadable", f"{given} does not exist.")
    if not given.is_dir():
        return {given.name: given}
    found = {path.relative_to(given).as_posix(): path for path in _visible_files(given)}
    wanted = {name: path for name, path in sorted(found.items()) if path.suffix.lower() in suffixes}
    if not wanted:
        raise SourceError("no_files", f"{given} holds no file that ends in {', '.join(filter(None, suffixes))}.")
    return wanted


def _visible_files(folder: Path) -> Iterable[Path]:
    def refuse(error: OSError) -> None:
        raise error

    for parent, folders, names in os.walk(folder, onerror=refuse):
        folders[:] = [name for name in folders if not name.startswith(".")]
        yield from (Path(parent, name) for name in names if not name.startswith("."))


def digest(*parts: object) -> str:
    """A short id that is the same in every process."""
    return sha256(msgspec.json.encode(parts)).hexdigest()[:16]
