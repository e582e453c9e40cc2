"""Made-up dbt projects and OpenLineage events."""

import json
from uuid import NAMESPACE_URL, uuid5

from dataq_dagster_tests.kit.warehouse import NAMESPACE, day


def write_json(path, value):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(value, indent=1))


def sync_despite_faults(warehouse):
    """Sync with a broken input, and return what was reported."""
    warehouse.write()
    result = warehouse.dataq("sync")
    assert result.exit_code == 1, result.output
    return result.stderr


def stored_bytes(warehouse):
    """Everything that has landed from outside, and every text that is published."""
    landed = b"".join(path.read_bytes() for path in (warehouse.store.landing / "outside").iterdir())
    views = ("producers", "loads", "problems", "datasets", "column_lineage_history")
    return landed + repr([warehouse.rows(f"from {view}") for view in views]).encode()


class DbtProject:
    """The project `shop`, whose tables are in DW.CORE."""

    def __init__(self, warehouse):
        self.folder = warehouse.folder / "target"
        self.manifest = {"metadata": {"adapter_type": "snowflake"}, "nodes": {}, "sources": {}, "exposures": {}}
        self.ids = {}
        warehouse.settings["dbt"] = "target/manifest.json"

    def add(self, kind, name, parents="", **fields):
        self.ids[name] = f"{kind}.shop.{name}"
        section = {"source": "sources", "exposure": "exposures"}.get(kind, "nodes")
        self.manifest[section][self.ids[name]] = {
            "resource_type": kind,
            "name": name,
            "package_name": "shop",
            "relation_name": f"dw.core.{name}",
            "depends_on": {"nodes": [self.ids[parent] for parent in parents.split()]},
            **fields,
        }
        write_json(self.folder / "manifest.json", self.manifest)

    def sources(self, names):
        for name in names.split():
            self.add("source", name)

    def model(self, name, sql, parents="", materialized="table", **fields):
        self.add("model", name, parents, compiled_code=sql, config={"materialized": materialized}, **fields)

    def ran(self, command="run", on=0, **statuses):
        timing = [{"started_at": day(on).isoformat(), "completed_at": day(on, 3).isoformat()}]
        results = [
            {
                "unique_id": self.ids[name],
                "status": status,
                "timing": timing,
                "message": "Numeric value 'Ada Lovelace' is not recognized" if status == "error" else "SUCCESS 7",
                "adapter_response": {"rows_affected": 7} if status == "success" else {},
            }
            for name, status in statuses.items()
        ]
        write_json(self.folder / "run_results.json", {"args": {"which": command}, "results": results})


def table(name, namespace=NAMESPACE, **facets):
    return {"namespace": namespace, "name": name if "." in name else f"DW.CORE.{name.upper()}", "facets": facets}


def column(dataset, name, type="DIRECT", subtype="IDENTITY"):
    how = {"type": type, "subtype": subtype}
    return {"namespace": dataset["namespace"], "name": dataset["name"], "field": name, "transformations": [how]}


def lineage(**fields):
    return {"fields": {name: {"inputFields": inputs} for name, inputs in fields.items()}}


def event(on, inputs=(), outputs=(), type="COMPLETE", job="load", hour=2.0, run_facets=None, job_facets=None):
    """An event of the job's run on that day."""
    return {
        "eventType": type,
        "eventTime": day(on, hour).isoformat(),
        "run": {"runId": str(uuid5(NAMESPACE_URL, f"{job}/{on}")), "facets": run_facets or {}},
        "job": {"namespace": "airflow", "name": job, "facets": job_facets or {}},
        "inputs": [table(found) if isinstance(found, str) else found for found in inputs],
        "outputs": [table(found) if isinstance(found, str) else found for found in outputs],
    }


def write_events(warehouse, *events, name="events.jsonl"):
    path = warehouse.folder / "events" / name
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(json.dumps(found) + "\n" for found in events))
    warehouse.settings["openlineage_events"] = ["events"]
    return path
