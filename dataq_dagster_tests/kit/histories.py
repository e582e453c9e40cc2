"""Random, seeded histories of pipelines that change, and all that a store says of them."""

from dataq_dagster_tests.kit.warehouse import day

SOURCES = ["s0", "s1", "s2", "s3"]
PIPELINES = [
    ["create or replace table {t} as select * from {s}"],
    ["insert into {t} select * from {s}"],
    ["truncate table {t}", "insert into {t} select * from {s}", "update {t} set v = x.v from s0 x where x.id = {t}.id"],
    ["create temp table tmp as select * from {s}", "insert into {t} select * from tmp"],
    ["create table w_{t}_{n} as select * from {s}", "insert into {t} select * from w_{t}_{n}", "drop table w_{t}_{n}"],
    ["create table {t}_new as select * from {s}", "alter table {t} swap with {t}_new", "drop table {t}_new"],
]


def add_history(warehouse, random, days):
    warehouse.table(" ".join(SOURCES))
    for index, statements in enumerate(PIPELINES * 2):
        target, hour, every = f"t{index}", random.choice([2, 13, 23.9992]), random.choice([1, 1, 7])
        warehouse.table(target)
        source, changes = random.choice(SOURCES), random.sample(range(days), 2)
        for number in range(days):
            source = random.choice(SOURCES) if number in changes else source
            if number % every:
                continue
            session = warehouse.session(day(number, hour))
            texts = [sql.format(t=target, s=source, n=number) for sql in statements]
            if index < len(PIPELINES):
                for sql in texts:
                    session.run(sql)
            else:
                with session.call(f"load_{target}()"):
                    for sql in texts:
                        session.run(sql)
            session.run(f"select v from {target} where id = {number}")


def everything(warehouse):
    """Every row that the log gives a generation."""
    tables = ["loads", "load_spans", "links", "column_links", "producers", "attempts", "problems", "reads"]
    relations = [f"data.{table}" for table in tables] + ["log_outcomes"]
    return {relation: sorted(map(repr, warehouse.rows(f"from {relation}"))) for relation in relations}


def lineage(warehouse):
    views = ["table_lineage", "column_lineage", "retired_lineage"]
    return {view: set(warehouse.rows(f"from {view}")) for view in views}
