"""Statements about a whole schema or database, as statements about its tables."""

from collections.abc import Iterable


def inside(container: str, names: Iterable[str]) -> list[str]:
    """What follows the container in each name within it, dot included."""
    prefix = f"{container}."
    return sorted(name[len(container) :] for name in names if name.startswith(prefix))
