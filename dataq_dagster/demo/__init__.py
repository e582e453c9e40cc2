"""A made-up retailer, written as the files that a user would bring: exports, dbt artifacts, events and settings."""

import json
import shutil
from datetime import UTC, date, datetime, time
from pathlib import Path
from typing import Any

import yaml

from dataq_dagster.demo.databricks import databricks_views
from dataq_dagster.demo.schedule import Story
from dataq_dagster.demo.snowflake import snowflake_views
from dataq_dagster.demo.tools import airflow_events, dbt_run_results, dbt_session

__all__ = ["write_demo"]

_HERE = Path(__file__).parent


def write_demo(folder: Path, today: date, *, now: datetime | None = None) -> Path:
    """Write five weeks of history that end on `today`, never after `now`, and return the path of their `dataq.yaml`."""
    end = min(datetime.combine(today, time.max, UTC), now or datetime.now(UTC))
    snowflake, databricks, dbt, airflow = map(_story, ["snowflake", "databricks", "dbt", "airflow"])
    snowflake["sessions"].append(dbt_session(dbt))

    shutil.copytree(_HERE / "project", folder, dirs_exist_ok=True, copy_function=shutil.copyfile)
    for view, rows in snowflake_views(snowflake, end).items():
        _write(folder / "snowflake" / f"{view}.jsonl", *rows)
    for view, rows in databricks_views(databricks, end).items():
        _write(folder / "databricks" / f"{view}.jsonl", *rows)
    _write(folder / "dbt" / "manifest.json", dbt["manifest"])
    _write(folder / "dbt" / "run_results.json", dbt_run_results(dbt, end))
    _write(folder / "openlineage" / "airflow.jsonl", *airflow_events(airflow, end))
    return folder / "dataq.yaml"


def _story(name: str) -> Story:
    story: Story = yaml.safe_load((_HERE / "stories" / f"{name}.yaml").read_bytes())
    return story


def _write(path: Path, *records: dict[str, Any]) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(json.dumps(record, default=datetime.isoformat) + "\n" for record in records))
