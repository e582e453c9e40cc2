"""`dataq init`"""

from importlib.resources import files
from pathlib import Path

import click

from dataq_dagster.cli.options import config_option
from dataq_dagster.cli.output import say
from dataq_dagster.config.loading import settings_path
from dataq_dagster.model.errors import SettingsError


@click.command()
@config_option
def command(config: Path | None) -> None:
    """Write a commented dataq.yaml to start from.

    \b
    Examples:
      dataq init
      dataq init --config lineage/dataq.yaml
    """
    path = settings_path(config)
    if path.exists():
        raise SettingsError(f"{path} exists already, and was left as it is.")
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(files("dataq_dagster.config").joinpath("template.yaml").read_bytes())
    say(f"Wrote {path}. Name your warehouse or export in it, then run `dataq doctor` and `dataq sync`.")
