"""The cost of `analyze` on large analytical queries, against sqlglot's own parse and qualify."""

import resource
import time
from collections.abc import Callable

import sqlglot
from sqlglot.optimizer.qualify import qualify
from sqlglot.schema import MappingSchema

from dataq_dagster import analyze

ROUNDS = 5
COLUMNS = [f"C{number}" for number in range(60)]
TABLES = {f"DW.CORE.T{number}": ["ID", *COLUMNS] for number in range(200)}
WIDE = {"DW.CORE.WIDE": [f"C{number}" for number in range(2000)]}


def layered_report(layers: int) -> str:
    """Each CTE joins the one before it to another table, with cases, windows and a subquery."""
    ctes = ["l0 as (select * from t0)"]
    for layer in range(1, layers + 1):
        forms = (
            "p.{0}",
            "coalesce(p.{0}, t.{0}) as {0}",
            "case when t.{0} > 0 then p.{0} else p.{0} * 2 end as {0}",
            "sum(t.{0}) over (partition by p.id order by t.c0) as {0}",
        )
        items = ", ".join(forms[(number + layer) % len(forms)].format(name) for number, name in enumerate(COLUMNS))
        ctes.append(
            f"l{layer} as (select p.id, {items} from l{layer - 1} p left join t{layer} t on t.id = p.id"
            f" where t.c1 in (select c1 from t{layer + 50} where c2 > 0))"
        )
    return f"with {', '.join(ctes)} select * from l{layers}"


def star_join(dimensions: int) -> str:
    keys = ", ".join(f"t{number}.c1 as k{number}" for number in range(1, dimensions))
    sums = ", ".join(f"sum(iff(t1.c2 = {number}, t0.{name}, 0)) as s{number}" for number, name in enumerate(COLUMNS))
    joins = " ".join(f"join t{number} on t{number}.id = t0.c{number}" for number in range(1, dimensions))
    return f"select {keys}, {sums} from t0 {joins} group by all having count(*) > 1 order by 1"


QUERIES = {
    "a join of 15 tables": star_join(15),
    "20 layers of CTEs": layered_report(20),
    "200 UNION branches": " union all ".join(f"select id, c1, c2 + c3 as c from t{number}" for number in range(200)),
    "2,000 columns": f"select {', '.join(f'upper({name}) as {name}' for name in WIDE['DW.CORE.WIDE'])} from wide",
}


def cpu_seconds() -> float:
    """Children count, since an unusual statement is read in a process of its own."""
    children = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.process_time() + children.ru_utime + children.ru_stime


def seconds(action: Callable[[], object]) -> float:
    """The best of several runs."""
    timings = []
    for _ in range(ROUNDS):
        start = cpu_seconds()
        action()
        timings.append(cpu_seconds() - start)
    return min(timings)


def compare(query: str) -> tuple[float, float]:
    tables = TABLES | WIDE
    schema = MappingSchema(dialect="snowflake")
    for name, columns in tables.items():
        schema.add_table(name, dict.fromkeys(columns, "number"))
    sql = f"create table report as {query}"
    result = analyze(sql, "snowflake", "DW", "CORE", tables)
    if result.problems or not result.column_edges:
        raise SystemExit(f"The query was not traced: {result.problems}")

    def parse_and_qualify() -> object:
        return qualify(sqlglot.parse_one(sql, "snowflake"), dialect="snowflake", catalog="DW", db="CORE", schema=schema)

    return seconds(lambda: analyze(sql, "snowflake", "DW", "CORE", tables)), seconds(parse_and_qualify)


def main() -> None:
    timings = {name: compare(query) for name, query in QUERIES.items()}
    timings["all of them"] = (sum(ours for ours, _ in timings.values()), sum(theirs for _, theirs in timings.values()))
    for name, (ours, theirs) in timings.items():
        print(
            f"{name}: analyze {ours * 1000:.0f} ms, parse and qualify {theirs * 1000:.0f} ms, ratio {ours / theirs:.2f}"
        )


if __name__ == "__main__":
    main()
