"""One reader for each place that facts come from."""

from collections.abc import Iterator
from contextlib import closing, contextmanager

from dataq_dagster.config import Connection
from dataq_dagster.sources import snowflake, unity_catalog
from dataq_dagster.sources.export.folder import ExportFolder
from dataq_dagster.sources.reader import Feed, Reader
from dataq_dagster.sources.snowflake.feed import SnowflakeFeed
from dataq_dagster.sources.unity_catalog.feed import UnityCatalogFeed


@contextmanager
def open_source(connection: Connection) -> Iterator[Reader]:
    """The connection's warehouse, or its export. Nothing connects until something is read."""
    warehouse = snowflake.WAREHOUSE if connection.type == "snowflake" else unity_catalog.WAREHOUSE
    feed: Feed
    if connection.export:
        feed = ExportFolder(connection.export, connection.export_format, warehouse)
    elif connection.type == "snowflake":
        feed = SnowflakeFeed(connection)
    else:
        feed = UnityCatalogFeed(connection)
    with closing(feed):
        yield Reader(connection, warehouse, feed)
