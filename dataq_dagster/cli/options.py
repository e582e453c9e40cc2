"""Options that several commands share."""

from pathlib import Path

import click

config_option = click.option(
    "--config",
    type=click.Path(path_type=Path),
    help="The settings file. By default $DATAQ_CONFIG, else dataq.yaml in the working folder.",
)
json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
