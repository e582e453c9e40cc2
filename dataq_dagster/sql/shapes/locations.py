"""Locations in SQL, cut down to the folder that a load reads or writes every time."""

import re

from dataq_dagster import identity
from dataq_dagster.model.vocabulary import Dialect

FILE_FORMATS = frozenset({"AVRO", "BINARYFILE", "CSV", "DELTA", "ICEBERG", "JSON", "ORC", "PARQUET", "TEXT", "XML"})

_STORAGE = r"(?:s3[a-z]*|gcs|gs|azure|abfss?|wasbs?|adl|r2|hdfs|dbfs|file):/"
LOCATION_START: dict[Dialect, str] = {"snowflake": f"(?:@|{_STORAGE})", "databricks": f"(?:/|{_STORAGE})"}

_STAGE = re.compile(r'@(?:"[^"]*"|[^/])*')


def is_location(text: str, dialect: Dialect) -> bool:
    return bool(re.match(LOCATION_START[dialect], text, re.IGNORECASE))


def lasting_folder(location: str) -> str:
    """A URL, path or stage less what `identity` leaves out. The last slash stops a folder being taken for a file."""
    stage = _STAGE.match(location)
    if not stage and not location.startswith("/"):
        return identity.location(location) + "/"
    root = stage[0] if stage else ""
    return root if root == location else "/".join([root, *identity.lasting_folders(location[len(root) :]), ""])
