"""Warehouses have cycles, and one cycle anywhere in Dagster's asset graph stalls every backfill."""

from collections.abc import Container, Hashable, Mapping, Sequence
from typing import TypeVar

Node = TypeVar("Node", bound=Hashable)


def edges_to_drop(parents: Mapping[Node, Sequence[Node]], fixed: Container[Node] = ()) -> set[tuple[Node, Node]]:
    """`(parent, child)` pairs, each on a cycle, without which none is left. A `fixed` node keeps all its parents."""
    unchecked = {node: list(its_parents) for node, its_parents in parents.items()}
    dropped: set[tuple[Node, Node]] = set()
    for start in parents:
        path = {start: None}  # A stack that can be searched quickly.
        while path:
            waiting = unchecked.get(next(reversed(path)))
            if not waiting:
                path.popitem()
            elif waiting[-1] in path:
                child = _last_loose(path, waiting[-1], fixed)
                edge = (unchecked[child].pop(), child)
                if child not in fixed:
                    dropped.add(edge)
            elif unchecked.get(waiting[-1]):
                path[waiting[-1]] = None
            else:
                waiting.pop()
    return dropped


def _last_loose(path: dict[Node, None], first: Node, fixed: Container[Node]) -> Node:
    """Back up along the cycle that begins at `first`, to a node that may lose a parent if it has one."""
    while (node := next(reversed(path))) in fixed and node != first:
        path.popitem()
    return node
