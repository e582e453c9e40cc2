"""Taking up the last publish's replay, so that Python goes through only the writes that are new.

The result is always that of a whole replay: a saved one is used only if its events, and all that it assumed about them,
are still the same. Losing it costs only time.
"""

import io
import pickle
from contextlib import suppress
from hashlib import blake2b
from pathlib import Path
from typing import Any, NamedTuple

from dataq_dagster.lineage.current.premises import Premises, Questions
from dataq_dagster.lineage.current.replayer import Replayer
from dataq_dagster.model.landed import DAY
from dataq_dagster.store.account_log import AccountLog
from dataq_dagster.store.layout import write_whole

_SAVE_AGAIN_AT = 1.1  # times the saved events, since saving costs about as much as replaying a fifth of them
_RUNS_WORTH_SAVING = 1.5  # for each shape; where nothing repeats, loading is no quicker than replaying
_SEAL_BYTES = 16
_OWN_MODULES = ("dataq_dagster.lineage.current.", "dataq_dagster.model.effects", "dataq_dagster.model.landed")
_CONTAINERS = {
    "array": ("array", "_array_reconstructor"),
    "builtins": ("list",),
    "collections": ("Counter", "defaultdict", "deque"),
    "msgspec._utils": ("rebuild",),
}


class Saved(NamedTuple):
    replayer: Replayer
    asked: Questions
    basis: tuple[object, ...]


class SavedReplays:
    def __init__(self, version: str, *, afresh: bool) -> None:
        """`version` names the code and the settings."""
        self.replayed = 0  # events
        self._version, self._afresh = version, afresh

    def load(self, path: Path, premises: Premises) -> Saved | None:
        content = path.read_bytes() if path.exists() and not self._afresh else b""
        seal, pickled = content[:_SEAL_BYTES], content[_SEAL_BYTES:]
        with suppress(pickle.UnpicklingError):
            return Saved(*_Unpickler(pickled, premises).load()) if seal == self._seal(pickled) else None
        return None

    def replay(self, path: Path, saved: Saved | None, log: AccountLog, premises: Premises) -> Replayer:
        """A replayer that has been through the whole log."""
        premises.look_ahead(log)
        holds = saved and saved.basis == _basis(log, saved.replayer, saved.asked)
        replayer = saved.replayer if saved and holds else Replayer(premises)
        spared = replayer.done
        # The last day or two stay out, since late rows, a COMMIT or the DROP of a scratch table may yet change them.
        settled = log.count_before((log.end // DAY - 1) * DAY)
        if settled > max(_SAVE_AGAIN_AT * spared, _RUNS_WORTH_SAVING * len(premises.plans)):
            replayer.go_through(log.events(spared, settled))
            self._save(path, log, replayer)
        replayer.go_through(log.events(replayer.done))
        self.replayed += replayer.done - spared
        return replayer

    def _save(self, path: Path, log: AccountLog, replayer: Replayer) -> None:
        buffer, asked = io.BytesIO(), replayer.premises.asked
        pickler = pickle.Pickler(buffer)
        pickler.dispatch_table = {Premises: lambda _: (Premises, ())}  # Loading puts that day's in their place.
        with suppress(RecursionError):  # A chain of hundreds of scratch tables is too deep to pickle.
            pickler.dump((replayer, asked, _basis(log, replayer, asked)))
            write_whole(path, self._seal(buffer.getvalue()) + buffer.getvalue())

    def _seal(self, pickled: bytes) -> bytes:
        return blake2b(self._version.encode() + pickled, digest_size=_SEAL_BYTES).digest()


def _basis(log: AccountLog, replayer: Replayer, asked: Questions) -> tuple[object, ...]:
    checksum, shapes = log.summary_of_first(replayer.done)
    return checksum, replayer.premises.share(replayer.done, shapes, asked)


class _Unpickler(pickle.Unpickler):
    """Builds the replay's own records and nothing else, so that a file in a shared store cannot run code."""

    def __init__(self, content: bytes, premises: Premises) -> None:
        super().__init__(io.BytesIO(content))
        self._premises = premises

    def find_class(self, module: str, name: str) -> Any:
        if name in _CONTAINERS.get(module, ()):
            return super().find_class(module, name)
        found = super().find_class(module, name) if module.startswith(_OWN_MODULES) and "." not in name else None
        if not isinstance(found, type) or found.__module__ != module:
            raise pickle.UnpicklingError(f"{module}.{name} is no part of a replay")
        return (lambda: self._premises) if found is Premises else found
