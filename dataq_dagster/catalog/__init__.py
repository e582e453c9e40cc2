"""Questions about the published generation."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from dataq_dagster.catalog.frames import Catalog

__all__ = ["Catalog"]


def __getattr__(name: str) -> Any:
    # Only `Catalog` needs pandas, which takes longer to load than any command takes to answer.
    if name != "Catalog":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return import_module("dataq_dagster.catalog.frames").Catalog
