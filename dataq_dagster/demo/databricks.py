"""A story as Databricks' own system tables."""

from collections.abc import Iterator
from datetime import datetime

from dataq_dagster.demo.schedule import RUN_TIME, Row, Story, catalog_views, run_starts, stable_id, steps

_WORKSPACE = {"workspace_id": "7401"}


def databricks_views(story: Story, end: datetime) -> dict[str, list[Row]]:
    views = catalog_views(story, table_type="MANAGED", text_type="STRING")
    views["query_history"] = [row for session in story["sessions"] for row in _queries(session, end)]
    views |= {"jobs": [], "job_run_timeline": [], "table_lineage": [], "column_lineage": []}
    for job in story["jobs"]:
        identity = _WORKSPACE | {"job_id": job["id"]}
        starts = list(run_starts(job, end))
        views["jobs"].append(identity | {"name": job["name"], "change_time": starts[0]})
        for start in starts:
            run_id = f"{job['id']}{start:%y%m%d}"
            state = "FAILED" if job.get("failed") else "SUCCEEDED"
            period = {"period_start_time": start, "period_end_time": start + RUN_TIME}
            views["job_run_timeline"].append(identity | period | {"run_id": run_id, "result_state": state})
            if state == "SUCCEEDED":
                for view, row in _lineage(story["database"], job, run_id, start + RUN_TIME / 2):
                    views[view].append(row)
    return views


def _queries(session: Story, end: datetime) -> Iterator[Row]:
    for start in run_starts(session, end):
        for sql, started, ended in steps(session, start):
            yield _WORKSPACE | {
                "statement_id": stable_id(sql, started),
                "session_id": stable_id(start),
                "executed_by": session["user"],
                "client_application": session["application"],
                "statement_text": sql,
                "statement_type": sql.split()[0].upper(),
                "execution_status": "FINISHED",
                "start_time": started,
                "end_time": ended,
            }


def _lineage(catalog: str, job: Story, run_id: str, at: datetime) -> Iterator[tuple[str, Row]]:
    event = _WORKSPACE | {
        "entity_type": "JOB",
        "entity_id": job["id"],
        "entity_run_id": run_id,
        "entity_metadata": {"job_info": {"job_id": job["id"], "job_run_id": run_id}},
        "event_id": stable_id(run_id),
        "event_time": at,
        "event_date": str(at.date()),
        "created_by": "lake-jobs",
        "statement_id": None,
        "direct_access": True,
    }
    for source, columns in job["reads"].items():
        edge = event | _end("source", catalog, source) | _end("target", catalog, job["writes"])
        yield "table_lineage", edge
        for target_column, source_column in columns.items():
            yield "column_lineage", edge | {"source_column_name": source_column, "target_column_name": target_column}


def _end(side: str, catalog: str, name: str) -> Row:
    keys = ["type", "path", "table_full_name", "table_catalog", "table_schema", "table_name"]
    path = ["PATH", name, None, None, None, None]
    values = path if "://" in name else ["TABLE", None, f"{catalog}.{name}", catalog, *name.split(".")]
    return {f"{side}_{key}": value for key, value in zip(keys, values, strict=True)}
