import os

import pytest
from hypothesis import settings

from dataq_dagster_tests.kit.warehouse import Warehouse

os.environ["DAGSTER_DISABLE_TELEMETRY"] = "1"
os.environ["SNOWFLAKE_DISABLE_PLATFORM_DETECTION"] = "true"
os.environ.pop("DATAQ_CONFIG", None)

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture
def warehouse(tmp_path):
    return Warehouse(tmp_path)
