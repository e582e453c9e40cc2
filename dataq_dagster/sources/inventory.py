"""The one enumeration of a connection's tables, and what else its catalog says about them."""

import msgspec

from dataq_dagster import identity
from dataq_dagster.config import Connection
from dataq_dagster.model.engine import literal
from dataq_dagster.model.inventory import Definition, Dependency, Inventory, Note, Table, Tag
from dataq_dagster.sources.scratch import Scratch
from dataq_dagster.sources.views import Warehouse, sql_file


def define_inventory(scratch: Scratch, connection: Connection, warehouse: Warehouse) -> None:
    if connection.type == "snowflake":
        scratch.db.execute(f"set variable database = {literal(connection.stored_database)}")
    else:
        scratch.db.execute(f"set variable skipped_catalogs = {list(connection.skipped_catalogs)}")
    scratch.db.execute(f"set variable max_tables = {connection.max_tables}")
    scratch.db.execute(warehouse.inventory_sql)
    scratch.db.execute(sql_file("inventory.sql"))


def read_inventory(scratch: Scratch, connection: Connection) -> Inventory:
    tables = next((view for view in scratch.supplied if view.name == "tables"), None)
    whole = tables is not None and not scratch.rejected[tables]  # A rejected row must not pass for a dropped table.
    if tables is None:
        scratch.db.execute("create or replace view enumerated as from implied_tables")
    count = scratch.value("select count(*) from enumerated")
    decode = msgspec.json.Decoder(Table).decode
    return Inventory(
        tables=tuple(decode(table) for (table,) in scratch.rows("from table_records")),
        visible=count if whole else None,
        definitions=tuple(Definition(*row) for row in scratch.rows("from definitions order by all")),
        streams=dict(scratch.rows("from stream_tables order by all")),
        stages={name: _stage_folder(url) for name, url in scratch.rows("from stage_urls order by all")},
        tags=tuple(Tag(*row) for row in scratch.rows("select distinct * from tags order by all")),
        dependencies=tuple(Dependency(*row) for row in scratch.rows("from dependencies order by all")),
        notes=(*scratch.notes, *_count_notes(scratch, connection, count, whole)),
    )


def _stage_folder(url: str) -> str:
    # A stage's URL is always a folder, even if its last part has a dot.
    return identity.location(url.partition("?")[0] + "/")


def _count_notes(scratch: Scratch, connection: Connection, count: int, whole: bool) -> list[Note]:
    if not whole and count > connection.max_tables:
        return [Note("max_tables", f"Kept {connection.max_tables:,} of {count:,} tables. Raise `max_tables`.")]
    if count == 0 and connection.type == "snowflake":
        others = scratch.value("select as_set(list(table_catalog)) from tables")
        if others and connection.stored_database not in others:
            message = (
                f"No listed table is in the database {connection.stored_database}; "
                f"they are in {', '.join(others[:5])}. Check `database`."
            )
            return [Note("other_database", message)]
    return []
