from hypothesis import given
from hypothesis import strategies as st

from dataq_dagster.lineage.flow import Flow, Input, Node, Use, Writer
from dataq_dagster.lineage.traversal import walk_down, walk_up
from dataq_dagster.model.graph import Asset

COLUMNS = ("a", "b")
tables = st.sampled_from("pqrst")
uses = st.lists(st.tuples(tables, st.sampled_from(COLUMNS), tables, st.sampled_from([*COLUMNS, None])), max_size=12)


def flow_of(uses):
    """Each use is a load of its own: source, source column, target, and target column or None for a filter."""
    writers = [
        Writer(
            str(number),
            Asset("", target),
            written=COLUMNS,
            inputs=[Input(Asset("", source), "feeds", "verified")],
            uses=[Use(Node("", source, column), into, "identity" if into else "filter", "verified")],
        )
        for number, (source, column, target, into) in enumerate(uses)
    ]
    return Flow(writers, {writer.target: COLUMNS for writer in writers})


@given(uses)
def test_walking_up_finds_exactly_the_columns_that_walk_down_to_it(uses):
    flow, nodes = flow_of(uses), [Node("", table, column) for table in "pqrst" for column in COLUMNS]
    down = {(node, r.node, r.kind) for node in nodes for r in walk_down(flow, [node]) if r.node.column}
    up = {(r.node, node, r.kind) for node in nodes for r in walk_up(flow, [node]) if r.node.column}
    assert down == up


def test_each_node_is_reached_once_however_many_paths_lead_to_it():
    layers = 1500
    ladder = [(f"t{n}", first, f"t{n + 1}", second) for n in range(layers) for first in COLUMNS for second in COLUMNS]
    reaches = walk_down(flow_of(ladder), [Node("", "t0", "a")])
    assert len(reaches) == 2 * layers
    assert len(reaches[-1].path()) == layers + 1
