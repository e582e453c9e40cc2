"""Functions that give rows, such as FLATTEN and explode."""

from collections.abc import Sequence

from sqlglot import exp

from dataq_dagster.sql.tracing.expressions import origins_of
from dataq_dagster.sql.tracing.relations import Entry, Field, Origins, Wildcard, guessed, merged, through
from dataq_dagster.sql.tracing.scope import Scope

_OUTPUTS = {
    ("snowflake", "EXPLODE"): ("SEQ", "KEY", "PATH", "INDEX", "VALUE", "THIS"),  # sqlglot's name for FLATTEN
    ("snowflake", "SPLIT_TO_TABLE"): ("SEQ", "INDEX", "VALUE"),
    ("snowflake", "STRTOK_SPLIT_TO_TABLE"): ("SEQ", "INDEX", "VALUE"),
    ("snowflake", "GENERATOR"): (),
    ("databricks", "RANGE"): ("id",),
    ("databricks", "EXPLODE"): ("col",),
    ("databricks", "POSEXPLODE"): ("pos", "col"),
    ("databricks", "VARIANT_EXPLODE"): ("pos", "key", "value"),
}


def is_generator(node: exp.Expr) -> bool:
    """Whether an item of a select list gives columns of its own naming."""
    return isinstance(node, exp.Explode | exp.Inline | exp.Stack | exp.QueryTransform)


def generated_fields(call: exp.Expr, names: Sequence[str], scope: Scope) -> list[Entry]:
    """The columns of a generator, under `names` if it was given any."""
    if isinstance(call, exp.QueryTransform) and (schema := call.args.get("schema")):
        names = [scope.fold(name.this if isinstance(name, exp.ColumnDef) else name) for name in schema.expressions]
    if names and (apart := _columns_apart(call, len(names))):
        return [Field(name, _inputs(cells, scope)) for name, cells in zip(names, apart, strict=True)]
    inputs = _inputs([call], scope)
    function = call.name if isinstance(call, exp.Anonymous) else call.sql_name() if isinstance(call, exp.Func) else ""
    known = _OUTPUTS.get((scope.dialect, function.upper().removesuffix("_OUTER")))
    if known is None and not isinstance(call, exp.Inline | exp.Stack):
        inputs = guessed(inputs)  # Its body is not in sight, so any argument may feed any column.
    if not names and known is None:
        return [Wildcard(inputs=inputs)]
    return [Field(name, inputs) for name in names or known or ()]


def _inputs(nodes: Sequence[exp.Expr], scope: Scope) -> Origins:
    return through(merged(*(origins_of(node, scope) for node in nodes)), "transformation")


def _columns_apart(call: exp.Expr, width: int) -> list[list[exp.Expr]] | None:
    """The cells of each column, for the generators that lay their arguments out in rows."""
    if isinstance(call, exp.Stack):
        return [call.expressions[column::width] for column in range(width)]
    if not isinstance(call, exp.Inline):
        return None
    if isinstance(call.this, exp.ArraysZip) and len(call.this.expressions) == width:
        return [[array] for array in call.this.expressions]
    rows = call.this.expressions if isinstance(call.this, exp.Array) else []
    if rows and all(isinstance(row, exp.Struct) and len(row.expressions) == width for row in rows):
        return [[row.expressions[column] for row in rows] for column in range(width)]
    return None
