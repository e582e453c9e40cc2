"""The outside inputs that the settings list, and where each one lands."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from msgspec import Struct

from dataq_dagster.config import Settings
from dataq_dagster.config.outside import DbtProject, Pipeline
from dataq_dagster.model.errors import SourceError
from dataq_dagster.model.graph import Asset, Unread
from dataq_dagster.model.inventory import Note
from dataq_dagster.store.layout import Store, locked
from dataq_dagster.sync.outside.dbt_landing import Project, read_project
from dataq_dagster.sync.outside.event_landing import Events, read_event_files
from dataq_dagster.sync.outside.landing import Slot, digest, landing_folder
from dataq_dagster.sync.outside.names import Names, Warehouse
from dataq_dagster.sync.outside.script_landing import Scripts, read_scripts


class Declarations(Struct):
    fingerprint: str  # of the outside settings, so that a change to them is a change to what has landed
    warehouses: dict[str, Warehouse]  # every connection ever seen, so that a removed one keeps its namespace


def declarations_slot(store: Store) -> Slot[Declarations]:
    return Slot(landing_folder(store) / "settings.json", "dataq.yaml", Declarations)


def dbt_slot(store: Store, project: DbtProject) -> Slot[Project]:
    return Slot.of(store, "dbt", project.manifest, Project)


def events_slot(store: Store, given: Path) -> Slot[Events]:
    return Slot.of(store, "events", given, Events)


def scripts_slot(store: Store, pipeline: Pipeline, given: Path) -> Slot[Scripts]:
    return Slot.of(store, f"sql-{digest(pipeline.connection, pipeline.dialect)}", given, Scripts)


def land_inputs(settings: Settings) -> list[Note]:
    store = Store(settings.store)
    store.prepare()
    with locked(landing_folder(store)):
        notes = declarations_slot(store).land(partial(_declare, settings))
        names = known_names(settings, {}, [])
        readers: list[tuple[Slot[Any], Callable[..., Any]]] = [
            *((dbt_slot(store, project), partial(read_project, project)) for project in settings.dbt),
            *((events_slot(store, given), partial(read_event_files, given)) for given in settings.openlineage_events),
            *(
                (scripts_slot(store, pipeline, given), partial(_read_scripts, given, pipeline, names))
                for pipeline in settings.pipelines
                for given in pipeline.sql
            ),
        ]
        notes += [note for slot, read in readers for note in slot.land(read)]
        wanted = {declarations_slot(store).path, *(slot.path for slot, _ in readers)}
        for removed in set(landing_folder(store).iterdir()) - wanted:
            removed.unlink()
    return list(dict.fromkeys(notes))


def known_names(settings: Settings, columns: Mapping[Asset, Sequence[str]], unread: list[Unread]) -> Names:
    declared = declarations_slot(Store(settings.store)).content(unread)
    return Names(settings, declared.warehouses if declared else {}, columns)


def _read_scripts(
    given: Path, pipeline: Pipeline, names: Names, earlier: Scripts | None, faults: list[Note]
) -> Scripts:
    try:
        dialect = pipeline.dialect or names.warehouse(pipeline.connection, None, pipeline.database).sql_dialect
    except SourceError as error:
        raise SourceError(error.kind, f"Pipeline {pipeline.name}: {error.advice}") from None
    return read_scripts(given, dialect, earlier, faults)


def _declare(settings: Settings, earlier: Declarations | None, faults: list[Note]) -> Declarations:
    present = {connection.name.lower(): Warehouse.of(connection) for connection in settings.connections}
    fingerprint = digest(settings.model_dump_json(include={"dbt", "openlineage_events", "pipelines"}))
    return Declarations(fingerprint, (earlier.warehouses if earlier else {}) | present)
