"""A resource for each connection."""

from pathlib import Path

import dagster as dg
from pydantic import Field

from dataq_dagster.config import Connection, Settings, load_settings


class ConnectionResource(dg.ConfigurableResource["ConnectionResource"]):
    """A warehouse, or its export. Secrets are read from the environment when it connects, so Dagster holds none."""

    config: str = Field(description="The path of dataq.yaml.")
    connection: str = Field(description="The connection's name in it.")

    def load(self) -> tuple[Settings, Connection]:
        settings = load_settings(Path(self.config))
        return settings, settings.connection(self.connection)


def resource_key(connection: Connection) -> str:
    """Also the name of the connection's asset group."""
    return f"dataq_{connection.name.replace('-', '_')}"
