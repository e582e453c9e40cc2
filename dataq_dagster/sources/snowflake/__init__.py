"""Snowflake."""

from dataq_dagster.sources.scratch import Scratch
from dataq_dagster.sources.snowflake import views
from dataq_dagster.sources.views import Warehouse, sql_file


def _statements_sql(scratch: Scratch) -> str:
    """Each view that is there wraps the query so far, so a log that comes alone streams through with no join."""
    query = sql_file("snowflake/query_history.sql")
    if views.ACCESS_HISTORY in scratch.supplied:
        scratch.define_location()
        scratch.db.execute(sql_file("snowflake/accesses.sql"))
    for view in (views.SESSIONS, views.ACCESS_HISTORY, views.TASK_HISTORY):
        if view in scratch.supplied:
            query = f"with statements as ({query}) from ({sql_file(f'snowflake/{view.name}.sql')})"
    if views.TASK_HISTORY in scratch.supplied and not scratch.skipped_files:
        query = f"({query}) union all by name ({sql_file('snowflake/unlogged_tasks.sql')})"
    return query


WAREHOUSE = Warehouse(
    inventory_views=views.INVENTORY,
    inventory_sql=sql_file("snowflake/inventory.sql"),
    log_views=views.LOG,
    event_views=(views.QUERY_HISTORY,),
    separable_view=views.QUERY_HISTORY,
    statements_sql=_statements_sql,
)
