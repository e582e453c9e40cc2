"""The system tables that DataQ reads, and the columns that it uses."""

from dataq_dagster.sources.views import Kind, View, texts

_NAMED = ("table_catalog", "table_schema", "table_name")
_TABLE = texts(" ".join(_NAMED))
_TAG = texts("catalog_name schema_name table_name tag_name tag_value")
_PERIOD: dict[str, Kind] = {"period_start_time": "time", "period_end_time": "time", "result_state": "text"}
_EVENT: dict[str, Kind] = {
    **texts("source_table_full_name source_table_catalog source_table_schema source_table_name source_path"),
    **texts("target_table_full_name target_table_catalog target_table_schema target_table_name target_path"),
    **texts("target_type entity_type created_by event_id statement_id"),
    "entity_id": "id",
    "entity_run_id": "id",
    "entity_metadata": "nested",
    "event_time": "time",
    "direct_access": "flag",
}

TABLES = View("tables", _TABLE | texts("table_type table_owner comment") | {"created": "time"}, required=_NAMED)
COLUMNS = View(
    "columns",
    _TABLE
    | texts("column_name data_type full_data_type comment")
    | {"ordinal_position": "count", "is_nullable": "flag"},
    required=(*_NAMED, "column_name"),
)
VIEWS = View("views", _TABLE | {"view_definition": "sql"}, required=_NAMED)
TABLE_TAGS = View("table_tags", _TAG, required=("catalog_name", "schema_name", "table_name", "tag_name"))
COLUMN_TAGS = View("column_tags", _TAG | texts("column_name"), required=(*TABLE_TAGS.required, "column_name"))

QUERY_HISTORY = View(
    "query_history",
    texts("statement_id session_id statement_type execution_status error_message executed_by client_application")
    | {"statement_text": "sql", "start_time": "time", "end_time": "time", "read_rows": "count", "written_rows": "count"}
    | {"query_source": "nested", "query_tags": "nested"},
    required=("statement_id", "start_time", "end_time", "execution_status"),
    defaults={
        "start_time": "end_time",
        "end_time": "start_time",
        "execution_status": "if(is_blank(error_message), 'FINISHED', 'FAILED')",
    },
)
TABLE_LINEAGE = View("table_lineage", _EVENT, required=("event_time",))
COLUMN_LINEAGE = View(
    "column_lineage", _EVENT | texts("source_column_name target_column_name"), required=("event_time",)
)
JOB_RUNS = View(
    "job_run_timeline",
    _PERIOD | {"job_id": "id", "run_id": "id"} | texts("run_name termination_code"),
    required=("job_id", "run_id", "period_end_time"),
)
TASK_RUNS = View("job_task_run_timeline", {"run_id": "id", "job_run_id": "id"}, required=("run_id",))
PIPELINE_UPDATES = View(
    "pipeline_update_timeline",
    _PERIOD | texts("pipeline_id update_id update_type"),
    required=("pipeline_id", "update_id", "period_end_time"),
)
JOBS = View("jobs", {"job_id": "id", "name": "text", "change_time": "time"}, required=("job_id",))
PIPELINES = View("pipelines", texts("pipeline_id name") | {"change_time": "time"}, required=("pipeline_id",))

INVENTORY = (TABLES, COLUMNS, VIEWS, TABLE_TAGS, COLUMN_TAGS)
LOG = (QUERY_HISTORY, TABLE_LINEAGE, COLUMN_LINEAGE, JOB_RUNS, TASK_RUNS, PIPELINE_UPDATES, JOBS, PIPELINES)
