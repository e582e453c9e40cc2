from datetime import datetime
from pathlib import Path

import click

from dataq_dagster.catalog.questions import upstream
from dataq_dagster.cli.asking import all_option, as_of_option, depth_option, print_related, published, subject_named
from dataq_dagster.cli.options import config_option, json_option


@click.command("upstream")
@click.argument("name")
@as_of_option
@depth_option
@all_option
@json_option
@config_option
def command(
    name: str, as_of: datetime | None, depth: int | None, see_all: bool, as_json: bool, config: Path | None
) -> None:
    """What feeds a table, a column or a connection.

    NAME may be in any letter case, and in part.

    \b
    Examples:
      dataq upstream DW.MART.REVENUE
      dataq upstream revenue.total --depth 1
      dataq upstream revenue --as-of 2025-03-31 --json
    """
    with published(config) as db:
        subject = subject_named(db, name)
        answer = upstream(db, subject, as_of=as_of, depth=depth, see_all=see_all)
    print_related(answer, as_json, f"Nothing is known to feed {subject.label}.")
