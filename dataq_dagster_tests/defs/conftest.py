import dagster as dg
import pytest

from dataq_dagster_tests.defs.deployment import Deployment
from dataq_dagster_tests.kit.warehouse import day


@pytest.fixture
def deployment(warehouse):
    """Over a warehouse in which `a` fed `b` on three days."""
    warehouse.table("a b")
    warehouse.daily(range(3), "insert into b select * from a")
    warehouse.run(day(2, 5), "select id from b")
    with dg.DagsterInstance.ephemeral() as instance:
        yield Deployment(warehouse, instance)
