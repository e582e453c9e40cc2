"""Lineage from outside the warehouses' logs: dbt, OpenLineage events, and the pipelines in the settings."""

from collections.abc import Mapping, Sequence
from shutil import rmtree

from dataq_dagster.config import Settings
from dataq_dagster.model.graph import Asset, Graph
from dataq_dagster.model.inventory import Note
from dataq_dagster.store.layout import Store

# The readers and the SQL parser are imported only when there is an input, so that other syncs do not pay for them.


def land_outside(settings: Settings) -> list[Note]:
    """Read every outside input and land what it says. One that fails gives a note, and keeps its last landing."""
    if _has_inputs(settings):
        from dataq_dagster.sync.outside.inputs import land_inputs

        return land_inputs(settings)
    rmtree(Store(settings.store).landing / "outside", ignore_errors=True)
    return []


def outside_graph(settings: Settings, columns: Mapping[Asset, Sequence[str]]) -> Graph:
    """The graph of what has landed, joined to the tables whose `columns` are known."""
    if not _has_inputs(settings):
        return Graph()
    from dataq_dagster.sync.outside.assembly import assemble

    return assemble(settings, columns)


def _has_inputs(settings: Settings) -> bool:
    return bool(settings.dbt or settings.openlineage_events or settings.pipelines)
