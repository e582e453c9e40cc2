"""Databricks, through Unity Catalog's system tables."""

from dataq_dagster.sources.scratch import Scratch
from dataq_dagster.sources.unity_catalog import views
from dataq_dagster.sources.views import Warehouse, sql_file


def _statements_sql(scratch: Scratch) -> str:
    scratch.define_location()
    # A window of a live log holds too few runs of a job to tell a whole one from a failed one.
    untimed = [kind for kind, view in views.TIMELINES.items() if scratch.files and view not in scratch.supplied]
    scratch.db.execute(f"set variable untimed_kinds = {untimed}::varchar[]")
    for step in ("lineage", "history", "runs"):
        scratch.db.execute(sql_file(f"unity_catalog/{step}.sql"))
    return "from logged_statements union all by name from unlogged_events union all by name from runs"


WAREHOUSE = Warehouse(
    inventory_views=views.INVENTORY,
    inventory_sql=sql_file("unity_catalog/inventory.sql"),
    log_views=views.LOG,
    event_views=(views.QUERY_HISTORY, views.TABLE_LINEAGE, views.COLUMN_LINEAGE),
    separable_view=None,
    statements_sql=_statements_sql,
)
