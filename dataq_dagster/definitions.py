"""DataQ's Dagster definitions: a code location of their own, or one call that adds them to another project."""

from pathlib import Path

import dagster as dg

from dataq_dagster.config import load_settings
from dataq_dagster.config.loading import settings_path
from dataq_dagster.defs.assembly import setup_definitions, sync_definitions
from dataq_dagster.defs.tables.specs import TableKey, table_specs

__all__ = ["defs", "with_dataq"]

_STUB = "dagster/auto_created_stub_asset"  # Marks a key that something depends on and nothing defines.


@dg.definitions
def defs() -> dg.Definitions:
    path = settings_path()
    return sync_definitions(path) if path.exists() else setup_definitions(path)


def with_dataq(
    project: dg.Definitions, *, config: str | Path | None = None, table_key: TableKey | None = None
) -> dg.Definitions:
    """The project's definitions, with DataQ's syncs and the published tables.

    `table_key` is given each table's `(namespace, name)`, and returns its asset key, or None for the default.
    An asset that the project already defines is left as it is, and the tables that read it come to depend on it.
    """
    path = settings_path(Path(config) if config else None)
    merged = dg.Definitions.merge(project, sync_definitions(path, shows_tables=True))
    existing = {
        spec.key: {dependency.asset_key for dependency in spec.deps}
        for spec in merged.resolve_all_asset_specs()
        if _STUB not in spec.metadata
    }
    return dg.Definitions.merge(merged, dg.Definitions(table_specs(load_settings(path), table_key, existing)))
