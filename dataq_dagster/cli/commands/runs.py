"""`dataq runs`"""

from pathlib import Path

import click
from msgspec.structs import asdict

from dataq_dagster.cli.options import config_option, json_option
from dataq_dagster.cli.output import cell_text, print_json, print_table, say, warn
from dataq_dagster.config import load_settings
from dataq_dagster.store.layout import Store
from dataq_dagster.store.runs import SyncRun, list_runs


@click.command()
@config_option
@json_option
@click.option("--connection", metavar="NAME", help="Only this connection's runs.")
@click.option("--failed", is_flag=True, help="Only the runs that failed.")
@click.option("--limit", type=click.IntRange(min=1), default=20, show_default=True, help="How many to show.")
def command(config: Path | None, as_json: bool, connection: str | None, failed: bool, limit: int) -> None:
    """List sync runs, newest first.

    \b
    Examples:
      dataq runs
      dataq runs --connection prod --failed --json
    """
    settings = load_settings(config)
    name = settings.connection(connection).name if connection else None
    recorded = list_runs(Store(settings.store))
    runs = [run for run in recorded if name in (None, run.connection) and (run.status == "failed" or not failed)]
    if as_json:
        print_json([asdict(run) | {"duration_seconds": run.duration_seconds} for run in runs[:limit]])
    elif runs:
        header = ["id", "started (UTC)", "connection", "step", "status", "seconds", "window", "result"]
        print_table(header, map(_row, runs[:limit]))
    else:
        say("No run matches." if recorded else "No sync has run yet. Run `dataq sync`.")
    if len(runs) > limit:
        warn(f"These are the newest {limit:,} of {len(runs):,} runs. Raise --limit for more.")


def _row(run: SyncRun) -> tuple[object, ...]:
    seconds = None if run.duration_seconds is None else f"{run.duration_seconds:.1f}"
    window = f"{cell_text(run.window_start)} to {cell_text(run.window_end)}" if run.window_start else None
    step = "backfill" if run.backfill else run.step
    return run.id, run.started_at, run.connection, step, run.status, seconds, window, run.error or _counts(run)


def _counts(run: SyncRun) -> str | None:
    if run.tables is not None:
        return (
            f"{run.tables:,}"
            + (f" of {run.tables_visible:,}" if (run.tables_visible or 0) > run.tables else "")
            + " tables"
        )
    if run.log_rows is not None:
        return f"{run.log_rows:,} rows" + (f", {run.rejected_rows:,} rejected" if run.rejected_rows else "")
    return None
