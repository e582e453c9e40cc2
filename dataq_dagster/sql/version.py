"""Names the reader's behaviour, so that what was read by another one is read again."""

from importlib.metadata import version

_REVISION = 1  # Raise it whenever some statement would be read differently.

PARSER_VERSION = f"{_REVISION}+sqlglot.{version('sqlglot')}"
