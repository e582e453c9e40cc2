"""One graph from every outside input that has landed."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager

from msgspec.structs import replace

from dataq_dagster.config import Settings
from dataq_dagster.lineage.current.exclusions import LeftOut
from dataq_dagster.model.errors import SourceError
from dataq_dagster.model.graph import Asset, Graph, Load, Unread
from dataq_dagster.store.layout import Store
from dataq_dagster.sync.outside import inputs
from dataq_dagster.sync.outside.dbt_graph import dbt_graph, model_texts, warehouse_of
from dataq_dagster.sync.outside.dbt_landing import Project
from dataq_dagster.sync.outside.declared import connections_named, declared_graph
from dataq_dagster.sync.outside.event_graph import event_graph
from dataq_dagster.sync.outside.names import Names, Warehouse
from dataq_dagster.sync.outside.readings import read_texts
from dataq_dagster.sync.outside.script_graph import SqlFile, script_graph, sql_files


def assemble(settings: Settings, columns: Mapping[Asset, Sequence[str]]) -> Graph:
    store, graph = Store(settings.store), Graph()
    names = inputs.known_names(settings, columns, graph.unread)

    # Each step may describe tables that no inventory lists, and the later ones use what it found.
    landed = [inputs.events_slot(store, given).content(graph.unread) for given in settings.openlineage_events]
    graph.add(event_graph([events for events in landed if events], names))
    projects = list(_dbt_projects(settings, names, graph.unread))
    files = list(_sql_files(settings, names, graph.unread))
    texts = [text for project in projects for text in model_texts(*project).values()] + [file.text for file in files]
    readings = read_texts(texts, names, store.cache / "outside.msgpack")
    for project, warehouse in projects:
        graph.add(dbt_graph(project, warehouse, readings, names))
    graph.add(script_graph(files, readings, names))
    for pipeline in settings.pipelines:
        if not pipeline.sql:
            with _reporting(f"Pipeline {pipeline.name}", graph.unread):
                graph.add(declared_graph(pipeline, names))
    graph.unread += _placeholders(settings)
    return _tidied(graph, settings, names)


def _placeholders(settings: Settings) -> Iterator[Unread]:
    present = {connection.name.lower() for connection in settings.connections}
    used = [(str(project.manifest), project.connection) for project in settings.dbt if project.connection]
    used += [(f"Pipeline {found.name}", name) for found in settings.pipelines for name in connections_named(found)]
    for user, name in used:
        if name.lower() not in present:
            yield Unread(user, "bad_setting", f"{user}: '{name}' is not in `connections`, so it is a placeholder.")


def _dbt_projects(settings: Settings, names: Names, unread: list[Unread]) -> Iterator[tuple[Project, Warehouse]]:
    for given in settings.dbt:
        if project := inputs.dbt_slot(Store(settings.store), given).content(unread):
            with _reporting(str(given.manifest), unread):
                yield project, warehouse_of(project, given.connection, names)


def _sql_files(settings: Settings, names: Names, unread: list[Unread]) -> Iterator[SqlFile]:
    for pipeline in settings.pipelines:
        for given in pipeline.sql:
            if scripts := inputs.scripts_slot(Store(settings.store), pipeline, given).content(unread):
                with _reporting(f"Pipeline {pipeline.name}", unread):
                    warehouse = names.warehouse(pipeline.connection, pipeline.dialect, pipeline.database)
                    yield from sql_files(pipeline, warehouse, given, scripts)


@contextmanager
def _reporting(origin: str, unread: list[Unread]) -> Iterator[None]:
    try:
        yield
    except SourceError as error:
        unread.append(Unread(origin, error.kind, f"{origin}: {error.advice}"))


def _tidied(graph: Graph, settings: Settings, names: Names) -> Graph:
    """Each record once, a dataset for each node, and the settings' exclusions applied."""
    exclusions = {
        namespace: LeftOut([connection for connection in settings.connections if connection.namespace == namespace])
        for namespace in {connection.namespace for connection in settings.connections}
    }

    def left_out(asset: Asset) -> str | None:
        return exclusions[asset.namespace].table(asset.name) if asset.namespace in exclusions else None

    def marked(load: Load) -> Load:
        reason = left_out(load.target)
        links = tuple(replace(link, left_out=reason or left_out(link.source)) for link in load.links)
        return replace(load, links=links, left_out=reason)

    nodes = [asset for load in graph.loads for asset in (load.target, *(link.source for link in load.links))]
    nodes += [asset for producer in graph.producers for asset in producer.attempted]
    datasets = {asset: names.dataset(asset) for asset in dict.fromkeys(nodes)}
    # A table that is only read is taken for a plain table, so any other description wins.
    datasets |= {found.asset: found for found in sorted(graph.datasets, key=lambda found: found.type != "table")}
    producers = {found.id: found for found in sorted(graph.producers, key=lambda found: found.degraded)}
    return Graph(
        [marked(load) for load in {load.id: load for load in graph.loads}.values()],
        list(producers.values()),
        # Of a warehouse's table that nothing here describes, the warehouse knows better, such as that it was dropped.
        [found for found in datasets.values() if found.columns or found.asset.namespace not in exclusions],
        list(dict.fromkeys(graph.contracts)),
        list(dict.fromkeys(graph.unread)),
    )
