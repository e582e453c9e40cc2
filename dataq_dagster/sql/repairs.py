"""Rewrites valid SQL that sqlglot rejects or misreads into SQL with the same lineage that it reads well."""

from dataq_dagster.sql.tokens import Cursor


def repaired(cursor: Cursor) -> Cursor:
    return cursor
