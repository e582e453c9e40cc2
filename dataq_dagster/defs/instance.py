"""The Dagster instance that `dataq ui` and `dataq demo` share."""

import shutil
from pathlib import Path

from dataq_dagster.config import Settings

WORKSPACE = Path(__file__).with_name("workspace.yaml")


def prepare_home(settings: Settings) -> Path:
    """The instance's folder, with the shipped dagster.yaml unless it has its own."""
    home = settings.dagster.home or settings.store / "dagster"
    home.mkdir(parents=True, exist_ok=True)
    if not (home / "dagster.yaml").exists():
        shutil.copyfile(Path(__file__).with_name("dagster.yaml"), home / "dagster.yaml")
    return home
