"""Placing boxes from left to right. Graphviz gets only numbers, so no name can be taken for its syntax."""

from collections.abc import Sequence
from contextlib import closing
from functools import lru_cache
from typing import NamedTuple

import pygraphviz

_BUSY_JOINS = 120  # past this, the default search for fewer crossings takes seconds
_MANY_BOXES = 40  # past this, separate parts are packed side by side rather than stacked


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
def lay_out(boxes: tuple[Box, ...], joins: tuple[Join, ...], gap: int) -> Layout:
    with closing(pygraphviz.AGraph(string=_dot(boxes, joins, gap))) as graph:
        graph.layout("dot")
        _, _, width, height = map(float, graph.graph_attr["bb"].split(","))
        centres = [_points(graph.get_node(index).attr["pos"], height)[0] for index in range(len(boxes))]
        splines = {int(edge.attr["id"]): _points(edge.attr["pos"], height) for edge in graph.edges()}

    corners = [(x - box.width // 2, y - sum(box.rows) // 2) for (x, y), box in zip(centres, boxes, strict=True)]
    rank_widths: dict[int, int] = {}
    for (x, _), box in zip(centres, boxes, strict=True):
        rank_widths[x] = max(box.width, rank_widths.get(x, 0))

    def level(index: int, row: int) -> int:
        return corners[index][1] + sum(boxes[index].rows[:row]) + boxes[index].rows[row] // 2

    def path(index: int, join: Join) -> str:
        """Graphviz steers around boxes well, but wavers where there is none in the way."""
        start, end = corners[join.source][0] + boxes[join.source].width, corners[join.target][0]
        y1, y2 = level(join.source, join.source_row), level(join.target, join.target_row)
        if join.source == join.target:
            return f"M{start},{y1}C{start + 30},{y1} {start + 30},{y2} {start},{y2}"
        x1, x2 = centres[join.source][0], centres[join.target][0]
        left, right = x1 + rank_widths[x1] // 2, x2 - rank_widths[x2] // 2
        if 0 < right - left < 2 * gap:
            bend = (left + right - 8) // 2  # the last stretch is level, for the arrowhead
            return f"M{start},{y1}H{left}C{bend},{y1} {bend},{y2} {right - 8},{y2}H{end}"
        first, *rest = (f"{x},{y}" for x, y in splines[index])
        return f"M{first}C{' '.join(rest)}"

    return Layout(round(width), round(height), corners, [path(*each) for each in enumerate(joins)])


def _dot(boxes: Sequence[Box], joins: Sequence[Join], gap: int) -> str:
    lines = [
        f"rankdir=LR; ranksep={gap / 72}; nodesep=0.28; node [shape=plain]; edge [dir=none];",
        "mclimit=0.2; nslimit=2; nslimit1=4;" if len(joins) > _BUSY_JOINS else "",
        'pack=48; packmode="array_tl";' if len(boxes) > _MANY_BOXES else "",
    ]
    for index, box in enumerate(boxes):
        cells = "".join(
            f'<tr><td port="r{row}" width="{box.width}" height="{height}" fixedsize="true"></td></tr>'
            for row, height in enumerate(box.rows)
        )
        lines.append(f'{index} [label=<<table border="0" cellspacing="0" cellpadding="0">{cells}</table>>];')
    for index, join in enumerate(joins):
        if join.source != join.target:
            lines.append(f"{join.source}:r{join.source_row}:e -> {join.target}:r{join.target_row}:w [id={index}];")
    return "digraph {" + "\n".join(lines) + "}"


def _points(position: str, height: float) -> list[tuple[int, int]]:
    """Graphviz counts upwards, and SVG downwards."""
    pairs = (point.split(",") for point in position.split())
    return [(round(float(x)), round(height - float(y))) for x, y in pairs]
