from pathlib import Path

import click

from dataq_dagster.catalog.dates import moment
from dataq_dagster.catalog.history import Difference, diff
from dataq_dagster.cli.asking import print_answer, published
from dataq_dagster.cli.options import config_option, json_option
from dataq_dagster.cli.output import print_table, say
from dataq_dagster.lineage.flow import Node


@click.command("diff")
@click.argument("start")
@click.argument("end", required=False)
@click.option("--columns", is_flag=True, help="Also list the column edges of table edges that came or went.")
@json_option
@config_option
def command(start: str, end: str | None, columns: bool, as_json: bool, config: Path | None) -> None:
    """The edges that came and went between the ends of two days (UTC), or since START.

    \b
    Examples:
      dataq diff 2025-03-01
      dataq diff 2025-03-01 2025-03-31 --columns --json
    """
    with published(config) as db:
        answer = diff(db, moment(start), None if end is None else moment(end), columns=columns)
    print_answer(answer.rows, answer.notes, as_json, lambda: _print(answer.rows))


def _print(differences: list[Difference]) -> None:
    if not differences:
        say("The same edges hold at both times.")
        return
    print_table(
        ("change", "source", "target", "kind", "when", "reason"),
        [
            (
                row.change,
                Node(row.source_namespace, row.source_name, row.source_column).label,
                Node(row.target_namespace, row.target_name, row.target_column).label,
                row.kind or "table",
                row.changed_at,
                row.reason,
            )
            for row in differences
        ],
    )
