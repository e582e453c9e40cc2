"""Keeping Python's cycle collector out of a sync's way."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def without_garbage_collection() -> Iterator[None]:
    """A sync makes millions of small objects that stay in use, and looking through them would double its time."""
    enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        # Freezing and thawing ages them unexamined, so that the next quick collection does not look either.
        gc.freeze()
        gc.unfreeze()
        if enabled:
            gc.enable()
