"""Telling from a later generation that a judged change has run."""

from collections.abc import Iterator, Sequence

from duckdb import DuckDBPyConnection
from msgspec.structs import replace

from dataq_dagster import identity
from dataq_dagster.gate.records import Sign
from dataq_dagster.lineage.gate.outcome import Outcome

# A stage may be published as its URL, so for a stage any place outside the warehouse will do.
_LOADS = """
select load_id || coalesce(revision, ''),
    list(distinct [source_name, source_column, target_column]) filter (source_column is not null)
from loads left join data.column_links using (load_id)
where valid_to is null and mode <> 'delete' and origin in ('log', 'definition', 'warehouse') and (
    (target_namespace = $namespace and target_name = $name)
    or (starts_with($name, '@') and target_namespace not in (select namespace from connections))
)
group by all
"""

_TYPES = """
select coalesce(data_type, '') from datasets left join asset_columns using (namespace, name)
where present and namespace = $namespace and name = $name and ($column::varchar is null or column_name = $column)
"""


def signs_of(db: DuckDBPyConnection, namespace: str, outcomes: Sequence[Outcome]) -> tuple[Sign, ...]:
    """What the change would alter, with how each thing stands now."""
    signs = []
    for sign in dict.fromkeys(_expected(namespace, outcomes)):
        if sign.kind == "written":
            sign = replace(sign, before=tuple(_loads(db, sign)))
        elif sign.kind == "retyped":
            sign = replace(sign, before=tuple(_types(db, sign)))
        signs.append(sign)
    return tuple(signs)


def have_shown(db: DuckDBPyConnection, signs: Sequence[Sign]) -> bool:
    """All that is certain to show has, and something has. A load or a type may look the same after the change."""
    changed = False
    for sign in signs:
        now = _loads(db, sign) if sign.kind == "written" else _types(db, sign)
        if bool(now) == (sign.kind == "lost"):
            return False
        changed |= sign.kind == "lost" or not set(now).issubset(sign.before)
    return changed


def _expected(namespace: str, outcomes: Sequence[Outcome]) -> Iterator[Sign]:
    for outcome in outcomes:
        for write in outcome.writes:
            edges = {(identity.locate(namespace, e.source).name, e.source_column, e.target_column) for e in write.edges}
            yield Sign("written", *identity.locate(namespace, write.target), edges=tuple(sorted(edges, key=str)))
        yield from (Sign("added", namespace, *place) for place in outcome.added)
        yield from (Sign("lost", namespace, *place) for place in outcome.lost)
        yield from (Sign("retyped", namespace, *place) for place in outcome.retyped)


def _loads(db: DuckDBPyConnection, sign: Sign) -> list[str]:
    """The current loads that have the sign's edges."""
    rows = db.execute(_LOADS, {"namespace": sign.namespace, "name": sign.name}).fetchall()
    return [load for load, edges in rows if set(map(tuple, edges or ())).issuperset(sign.edges)]


def _types(db: DuckDBPyConnection, sign: Sign) -> list[str]:
    """Empty if the table or column does not exist."""
    place = {"namespace": sign.namespace, "name": sign.name, "column": sign.column}
    return [data_type for (data_type,) in db.execute(_TYPES, place).fetchall()]
