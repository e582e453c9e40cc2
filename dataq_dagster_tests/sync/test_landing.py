from datetime import UTC, datetime, timedelta
from random import Random

import pytest

from dataq_dagster.model.log import Window
from dataq_dagster.sources import open_source
from dataq_dagster.sync.inventory import sync_inventory
from dataq_dagster.sync.log import extract_log
from dataq_dagster.sync.publish import publish
from dataq_dagster_tests.kit.histories import add_history, lineage
from dataq_dagster_tests.kit.warehouse import START, Warehouse, day

NOW = datetime(2026, 1, 1, tzinfo=UTC)


def extract(settings, **options):
    connection = settings.connections[0]
    with open_source(connection) as source:
        sync_inventory(settings, connection, source, NOW)
        return extract_log(settings, connection, source, NOW, **options)


@pytest.mark.parametrize("seed", range(3))
def test_days_landed_in_any_order_or_twice_publish_the_same_lineage(tmp_path, seed):
    whole, piecemeal = Warehouse(tmp_path / "whole"), Warehouse(tmp_path / "piecemeal")
    for warehouse in (whole, piecemeal):
        add_history(warehouse, Random(seed), days=9)
    settings, random = piecemeal.write(), Random(seed)
    days = [START.date() + timedelta(days=number) for number in range(10)]
    for turn, landed in enumerate(random.sample(days + days[::3], 14)):
        extract(settings, window=Window.of_days(landed, landed))
        if turn == 5:
            publish(settings, NOW)
    publish(settings, NOW)

    assert lineage(piecemeal) == lineage(whole.sync())
    assert all(lineage(whole).values())
    for view in ("log_outcomes", "table_usage"):
        assert set(piecemeal.rows(f"from {view}")) == set(whole.rows(f"from {view}"))


def test_each_shape_is_parsed_once_however_many_rows_it_has(warehouse):
    warehouse.table("a t")
    for number in range(30):
        ids = ", ".join(map(str, range(number + 1)))
        warehouse.run(day(number % 3), f"/* run {number} */ insert into t select * from a where id in ({ids})")
    settings = warehouse.write()
    assert (extract(settings).parsed, publish(settings, NOW).parsed) == (1, 0)


def test_sync_with_nothing_new_reads_parses_and_rebuilds_nothing(warehouse):
    warehouse.table("a t")
    warehouse.run(day(0), "insert into t select * from a")
    settings = warehouse.write()
    extract(settings)
    publish(settings, NOW)
    again, published = extract(settings), publish(settings, NOW)
    assert (again.rows, again.parsed, published.rebuilt, published.table_edges) == (0, 0, False, 1)


def test_grown_export_lands_only_the_days_that_changed(warehouse):
    warehouse.table("a b t")
    warehouse.daily(range(3), "insert into t select * from a")
    extract(warehouse.write())
    warehouse.log[1]["QUERY_TEXT"] = "insert into t select * from b"
    warehouse.run(day(3), "select 1")
    assert extract(warehouse.write()).days == {day(1).date(): 1, day(3).date(): 1}


def test_rolling_export_loses_no_earlier_day(warehouse):
    warehouse.table("a b t u")
    warehouse.run(day(0), "insert into t select * from a")
    warehouse.sync().log.clear()
    warehouse.run(day(0, 5), "insert into u select * from b")
    assert warehouse.sync().edges() == {"a > t", "b > u"}


def test_two_connections_to_one_account_count_each_query_once(warehouse):
    warehouse.table("a other.core.t")
    warehouse.settings["connections"].append(warehouse.connection | {"name": "second", "database": "OTHER"})
    warehouse.run(day(0), "insert into other.core.t select * from a", "select v from a")
    assert warehouse.sync().column_edges() == {"a.id > other.core.t.id", "a.v > other.core.t.v"}
    assert warehouse.rows("select runs from loads") == warehouse.rows("select queries from table_usage") == [(1,)]
    assert ("second", "duplicate", 2) in warehouse.rows("from log_outcomes")


def test_connection_pointed_at_another_account_starts_afresh(warehouse):
    warehouse.table("a t")
    warehouse.run(day(0), "insert into t select * from a")
    warehouse.sync().log.clear()
    warehouse.connection["account"] = "acme-other"
    assert warehouse.sync().edges() == set()
    assert warehouse.rows("select distinct namespace from assets") == [("snowflake://acme-other",)]


def test_statements_that_differ_in_a_few_digits_stay_apart(warehouse):
    for number in range(100, 1000):
        warehouse.run(day(0), f"insert into s{number}a.t (id) select id from s{number}b.t")
        warehouse.run(day(0), f"alter schema s{number}c swap with s{number}d")
    warehouse.run(day(0), "select 1")
    assert extract(warehouse.write()).parsed == 1801
