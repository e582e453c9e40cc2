"""The text files that users bring: manifests, events and SQL."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from dataq_dagster.model.errors import SourceError


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Turn a failure to read or decode a file into an error that names it."""
    try:
        yield
    except OSError as error:
        raise SourceError("file_unreadable", f"{error.filename or path} cannot be read: {error.strerror}.") from None
    except UnicodeError:
        raise SourceError("bad_file", f"{path} is not UTF-8 text. Save it as UTF-8.") from None


def bytes_of(path: Path, limit: int) -> bytes:
    if path.stat().st_size > limit:
        raise SourceError("too_large", f"{path} is larger than the limit of {limit:,} bytes.")
    return path.read_bytes()


def emptied(path: Path) -> SourceError:
    """A failed copy leaves an empty file, which must not pass for the end of its lineage."""
    return SourceError("bad_file", f"{path} is now empty, so its last lineage is kept. Delete it to remove that.")
