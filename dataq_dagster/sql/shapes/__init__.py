"""A statement less its comments, spacing and literal values. Nothing here parses SQL or imports sqlglot."""

from dataq_dagster.sql.shapes.keys import call_arguments_sql, shape_key_sql
from dataq_dagster.sql.shapes.messages import scrub_message
from dataq_dagster.sql.shapes.scrubbing import Shape, scrub

__all__ = ["Shape", "call_arguments_sql", "scrub", "scrub_message", "shape_key_sql"]
