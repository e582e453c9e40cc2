from pathlib import Path

import click

from dataq_dagster.cli.options import config_option, json_option
from dataq_dagster.cli.output import cell_text, print_json, print_table, say
from dataq_dagster.config import load_settings
from dataq_dagster.gate.history import Entry, read_audit
from dataq_dagster.store.layout import Store


@click.command("audit")
@click.argument("change", default="")
@json_option
@config_option
def command(change: str, as_json: bool, config: Path | None) -> None:
    """What the gate judged, what reviewers decided, and when each change was seen to run. Oldest first.

    With CHANGE, an id or its start, all that is kept of that change.

    \b
    Examples:
      dataq audit
      dataq audit 3f9c2a
      dataq audit --json
    """
    entries = read_audit(Store(load_settings(config).store), change)
    if as_json:
        print_json(entries)
    elif not entries:
        say("The gate has judged nothing yet.")
    elif change:
        say("\n\n".join(map(_described, entries)))
    else:
        print_table(
            ("at", "change", "event", "verdict", "reviewer", "generation", "files"),
            [
                (e.at, e.change, e.event, e.verdict, e.reviewer, e.generation, [f.name for f in e.files])
                for e in entries
            ],
        )


def _described(entry: Entry) -> str:
    facts = [
        ("verdict", entry.verdict),
        ("reviewer", entry.reviewer),
        ("expires", entry.expires_at),
        ("note", entry.note),
        ("generation", entry.generation),
        *(("file", f"{file.name}: {file.sql}") for file in entry.files),
        *(("reason", reason) for reason in entry.reasons),
        *(("unknown", unknown) for unknown in entry.unknowns),
        *(("test", f"{test.name}: {test.status}") for test in entry.tests),
    ]
    lines = [f"  {title:<11} {cell_text(value)}" for title, value in facts if value is not None]
    return "\n".join([f"{cell_text(entry.at)}  {entry.change}  {entry.event.replace('_', ' ')}", *lines])
