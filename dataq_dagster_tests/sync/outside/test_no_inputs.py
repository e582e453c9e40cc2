import subprocess
import sys

SCRIPT = """
import sys
from dataq_dagster.config import Settings
from dataq_dagster.model.graph import Graph
from dataq_dagster.sync.outside import land_outside, outside_graph

assert land_outside(Settings()) == [] and outside_graph(Settings(), {}) == Graph()
print(sorted({"sqlglot", "openlineage", "duckdb", "pyarrow"} & sys.modules.keys()))
"""


def test_with_no_outside_input_nothing_is_loaded_or_written(tmp_path):
    result = subprocess.run([sys.executable, "-c", SCRIPT], cwd=tmp_path, capture_output=True, text=True, check=True)
    assert (result.stdout.strip(), list(tmp_path.iterdir())) == ("[]", [])
