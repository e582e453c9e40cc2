"""The gate's rules: which parts of a proposed change need a review."""

from collections.abc import Callable, Iterator, Mapping, Sequence

from msgspec import Struct

from dataq_dagster import identity
from dataq_dagster.lineage.change import Outcome, Place
from dataq_dagster.lineage.findings import Finding, edge_keys, key, unknown_hop, unknowns_below, without_writer
from dataq_dagster.lineage.flow import Flow, Hop, Node, Writer
from dataq_dagster.lineage.patterns import NamePatterns
from dataq_dagster.lineage.restricted import Mark
from dataq_dagster.model.effects import ColumnEdge, Write
from dataq_dagster.model.wording import some

_Edge = tuple[Node, str | None, str | None, str | None]


class Published(Struct, frozen=True):
    """What a change is judged against. The flow sees everything, left out of the graph or not."""

    namespace: str
    flow: Flow
    marks: Mapping[Node, Mark]
    restricted: NamePatterns  # for the columns that the change itself brings
    without_writer: Sequence[tuple[Node, str]]
    queried_by: Callable[[Node], Sequence[str]]

    def node(self, name: str, column: str | None = None) -> Node:
        return Node(*identity.locate(self.namespace, name), column)


class Gate:
    """Judges one outcome."""

    def __init__(self, published: Published, outcome: Outcome) -> None:
        self._published, self._outcome = published, outcome
        self._flow, self._node = published.flow, published.node
        self._brought: dict[Node, Mark] = {}
        self.edges: list[str] = []
        """The keys of all its edges from restricted columns, new or not. Complete once `findings` is spent."""

    def findings(self) -> Iterator[Finding]:
        for write in self._outcome.writes:
            yield from self._restricted_edges(write)
        yield from self._restricted_reads()
        yield from self._restricted_moves()
        for place in self._outcome.lost:
            yield from self._uses(place)
        if changed := self.changed_restricted_columns():
            yield from unknowns_below(self._flow, changed)
            yield from without_writer(self._published.without_writer)
        for name in self._outcome.calls:
            yield Finding("unseen", f"It calls {name}, whose statements are not part of the change.", (f"call {name}",))

    def _mark(self, node: Node) -> Mark | None:
        if node.column and any(map(self._published.restricted.fit, (node.name, f"{node.name}.{node.column}"))):
            return Mark("settings", True, node)
        marks = self._published.marks
        found = (self._brought.get(node), marks.get(node), marks.get(Node(*node.asset)))
        return max(filter(None, found), key=lambda mark: mark.certain, default=None)

    def _restricted(self, node: Node) -> bool:
        mark = self._mark(node)
        return mark is not None and mark.certain

    def _restricted_in(self, name: str, column: str | None = None) -> list[Node]:
        node = self._node(name, column)
        return list(filter(self._restricted, [node] if column else self._flow.nodes(node.asset)))

    def _running(self, target: Node) -> list[Writer]:
        """SQL that is only declared may be this very change, synced before it was judged."""
        writers = self._flow.writers[target.asset]
        return [
            w
            for w in writers
            if w.origin in ("log", "definition") or (w.origin != "settings" and w.confidence == "verified")
        ]

    def _edge(self, edge: ColumnEdge) -> _Edge:
        return _comparable(
            self._node(edge.source, edge.source_column), edge.target_column, edge.subtype, edge.expression
        )

    def _restricted_edges(self, write: Write) -> Iterator[Finding]:
        table, leaves = self._node(write.target), not identity.is_table(write.target)
        existing = {edge for writer in self._running(table) if writer.mode != "delete" for edge in _edges(writer)}
        for edge in write.edges:
            source, target = self._node(edge.source, edge.source_column), table._replace(column=edge.target_column)
            if (mark := self._mark(source)) is None:
                continue
            self.edges += edge_keys(source, target, edge.subtype)
            if target.column and (mark.certain or target not in self._brought):
                self._brought[target] = mark
            if leaves or self._edge(edge) not in existing:
                yield _new_edge(source, target, edge.subtype, mark, leaves)

        if write.written is None or write.untraced:
            for name in write.sources:
                if name != write.target and (held := self._restricted_in(name)):
                    message = f"{table.label} takes untraced columns from {name}, which has restricted ones."
                    keys = tuple(key("untraced", node, table) for node in held)
                    self.edges += keys
                    yield Finding(
                        "data_leaving" if leaves else "restricted_edge", message, keys, held[0], (name, table.label)
                    )

    def _restricted_reads(self) -> Iterator[Finding]:
        """Reads make no edge, but a DELETE's can shape another table, and a query's can fill a variable."""
        unfed = [write for write in self._outcome.writes if _takes_variables(write)]
        for read in self._outcome.reads:
            for source in filter(self._restricted, (self._node(*place) for place in read.columns)):
                if read.deletes_from is None and unfed:
                    table = self._node(unfed[0].target)
                    message = f"A variable could carry the restricted {source.label} from a query into {table.label}."
                    yield Finding("restricted_edge", message, (key("variable", source, table),), source)
                elif read.deletes_from and read.deletes_from != source.name:
                    table = self._node(read.deletes_from)
                    deletes = [writer for writer in self._running(table) if writer.mode == "delete"]
                    if not any(use.source == source for writer in deletes for use in writer.uses):
                        message = f"The restricted {source.label} would decide which rows of {table.label} are deleted."
                        yield Finding("restricted_edge", message, (key("delete", source, table),), source)

    def _restricted_moves(self) -> Iterator[Finding]:
        for old, (name, column) in self._outcome.renamed:
            for source in self._restricted_in(*old):
                target = self._node(name, column or source.column)
                if not self._restricted(target):
                    message = (
                        f"The restricted {source.label} would become {target.label}, which nothing marks as restricted."
                    )
                    yield Finding(
                        "restricted_moved",
                        message,
                        (key("move", source, target),),
                        source,
                        (source.label, target.label),
                    )

    def _uses(self, place: Place) -> Iterator[Finding]:
        lost = self._node(*place)
        gone = f"{lost.label} would be dropped or renamed"
        users: dict[Node, Hop | None] = {}
        for hop in self._flow.hops_from(lost):
            if self._ends_with_the_change(hop.writer):
                continue
            if hop.kind != "opaque":
                users[Node(*hop.writer.target)] = hop
            elif finding := unknown_hop(self._flow, hop, [lost.label]):
                yield finding
        # A view made earlier in the change would break too, whereas a table has its copy.
        for write in self._outcome.writes:
            if write.mode == "definition" and (place in {(e.source, e.source_column) for e in write.edges}):
                users.setdefault(self._node(write.target), None)
        for table, use in users.items():
            what = f"a DELETE on {table.label}" if use and use.writer.mode == "delete" else table.label
            yield Finding(
                "in_use", f"{gone}, but {what} uses it.", (key("use", lost, table),), table, (lost.label, table.label)
            )
        if people := self._published.queried_by(lost):
            yield Finding(
                "in_use", f"{gone}, but recent queries by {some(people)} read it.", (key("read", lost),), lost
            )

    def _ends_with_the_change(self, writer: Writer) -> bool:
        """Its target is dropped, or is given a new definition or rebuild in its place."""
        name = writer.target.name
        if writer.target.namespace != self._published.namespace:
            return False
        if name in self._outcome.dropped:
            return True
        return writer.mode in ("rebuild", "definition") and any(
            write.target == name and write.mode != "append" and not write.conditional for write in self._outcome.writes
        )

    def changed_restricted_columns(self) -> list[Node]:
        outcome = self._outcome
        reloaded = {write.target for write in outcome.writes}
        places = [*outcome.lost, *outcome.retyped, *(old for old, _ in outcome.renamed)]
        places += [(name, None) for name in outcome.emptied if name not in reloaded]
        for write in outcome.writes:
            table, edges = self._node(write.target), set(map(self._edge, write.edges))
            running = [(writer.traced, _edges(writer)) for writer in self._running(table)]
            for node in self._restricted_in(write.target):
                column = node.column
                if column and (write.written is None or column in write.written):
                    into = _into(column, edges)
                    if not any(column in traced and _into(column, known) == into for traced, known in running):
                        places.append((write.target, column))
        changed = (node for place in places for node in self._restricted_in(*place))
        return [node for node in dict.fromkeys(changed) if (node.name, None) not in outcome.added]


def _comparable(source: Node, column: str | None, subtype: str, expression: str | None) -> _Edge:
    """A value's edge includes its expression, since `lower(email)` in place of `sha2(email)` is a new exposure."""
    if column is None:
        return source, None, None, None
    return source, column, subtype, None if subtype == "identity" else expression


def _edges(writer: Writer) -> set[_Edge]:
    return {_comparable(use.source, use.target_column, use.subtype, use.expression) for use in writer.uses}


def _into(column: str, edges: set[_Edge]) -> set[_Edge]:
    return {edge for edge in edges if edge[1] in (column, None)}


def _takes_variables(write: Write) -> bool:
    return write.written is None or not {edge.target_column for edge in write.edges}.issuperset(write.written)


def _new_edge(source: Node, target: Node, subtype: str, mark: Mark, leaves: bool) -> Finding:
    table, path = Node(*target.asset), (source.label, target.label)
    how = f"{'reach' if target.column else 'decide the rows of'} {target.label} ({subtype})"
    if not mark.certain:
        message = f"{source.label} would {how}, and may hold {mark.root.label} by way of something opaque."
        return Finding("opaque_path", message, (key("maybe", source),), source, path)
    named = f"The restricted {source.label}" + ("" if mark.root == source else f" (from {mark.root.label})")
    if leaves:
        return Finding(
            "data_leaving",
            f"{named} would leave the warehouse for {table.label}.",
            (key("edge", source, target),),
            source,
            path,
        )
    message = f"{named} would {how}. Review its access and masking."
    return Finding("restricted_edge", message, (key("edge", source, target),), source, path)
