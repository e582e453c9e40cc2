"""Options that say where proposed SQL runs."""

import click

connection_option = click.option(
    "--connection", metavar="NAME", help="Where the SQL runs. By default, the connection whose tables it names."
)
database_option = click.option(
    "--database", metavar="NAME", help="The database or catalog of short names. By default the connection's."
)
schema_option = click.option(
    "--schema", metavar="NAME", help="The schema of short names. By default PUBLIC, or `default` in Databricks."
)
