"""Placing boxes from left to right. Graphviz gets only numbers, so no name can be taken for its syntax."""

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import pygraphviz

# Past this many joins, the default search for fewer crossings takes seconds.
_BUSY = 120


class Box(NamedTuple):
    width: int
    rows: tuple[int, ...]  # their heights


class Join(NamedTuple):
    """From one row of a box to one row of another, all by index."""

    source: int
    source_row: int
    target: int
    target_row: int


class Layout(NamedTuple):
    width: int
    height: int
    corners: list[tuple[int, int]]  # the top left of each box
    paths: list[str]  # an SVG path for each join


@lru_cache(maxsize=64)
def lay_out(boxes: tuple[Box, ...], joins: tuple[Join, ...]) -> Layout:
    graph = pygraphviz.AGraph(string=_dot(boxes, joins))
    graph.layout("dot")
    _, _, width, height = map(float, graph.graph_attr["bb"].split(","))
    corners = []
    for index, box in enumerate(boxes):
        x, y = map(float, graph.get_node(index).attr["pos"].split(","))
        corners.append((round(x - box.width / 2), round(height - y - sum(box.rows) / 2)))
    splines = {int(edge.attr["id"]): edge.attr["pos"] for edge in graph.edges()}
    graph.close()
    return Layout(round(width), round(height), corners, [_path(splines[index], height) for index in range(len(joins))])


def _dot(boxes: Sequence[Box], joins: Sequence[Join]) -> str:
    effort = "mclimit=0.2; nslimit=2; nslimit1=4;" if len(joins) > _BUSY else ""
    lines = [f"rankdir=LR; ranksep=0.75; nodesep=0.28; {effort} node [shape=plain]; edge [dir=none];"]
    for index, box in enumerate(boxes):
        cells = "".join(
            f'<tr><td port="r{row}" width="{box.width}" height="{height}" fixedsize="true"></td></tr>'
            for row, height in enumerate(box.rows)
        )
        lines.append(f'{index} [label=<<table border="0" cellspacing="0" cellpadding="0">{cells}</table>>];')
    for index, join in enumerate(joins):
        side = "e" if join.source == join.target else "w"
        lines.append(f"{join.source}:r{join.source_row}:e -> {join.target}:r{join.target_row}:{side} [id={index}];")
    return "digraph {" + "\n".join(lines) + "}"


def _path(spline: str, height: float) -> str:
    points = [f"{float(x):.0f},{height - float(y):.0f}" for x, y in (point.split(",") for point in spline.split())]
    return f"M{points[0]}C{' '.join(points[1:])}"
