"""The `dataq` command."""

import os
import pkgutil
from difflib import get_close_matches
from importlib import import_module
from typing import Any

import click

from dataq_dagster.cli import commands
from dataq_dagster.model.errors import DataQError


class _Failure(click.ClickException):
    exit_code = 2


class _Commands(click.Group):
    """Imports a command only when it is asked for, so that a quick question does not wait for Dagster to load."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return sorted(module.name for module in pkgutil.iter_modules(commands.__path__))

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command:
        names = self.list_commands(ctx)
        if cmd_name not in names:
            close = get_close_matches(cmd_name.lower(), names, n=1)
            ctx.fail(f"No such command '{cmd_name}'." + (f" Did you mean '{close[0]}'?" if close else ""))
        command: click.Command = import_module(f"{commands.__name__}.{cmd_name}").command
        return command

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except DataQError as error:
            raise _Failure(str(error)) from None
        except BrokenPipeError:
            raise
        except OSError as error:
            raise _Failure(f"{error.filename or 'A file'}: {error.strerror}.") from None


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="dataq-dagster")
def main() -> None:
    """What is in your warehouse, and what feeds what today.

    \b
    Examples:
      dataq demo
      dataq init && dataq sync
      dataq impact DW.RAW.ORDERS.AMOUNT
    """
    os.environ.setdefault("DAGSTER_DISABLE_TELEMETRY", "1")
