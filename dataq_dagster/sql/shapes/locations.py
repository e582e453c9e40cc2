"""Locations in SQL, cut down to the folder that a load reads or writes every time."""

import re

from dataq_dagster.model.vocabulary import Dialect

FILE_FORMATS = frozenset({"AVRO", "BINARYFILE", "CSV", "DELTA", "ICEBERG", "JSON", "ORC", "PARQUET", "TEXT", "XML"})

_STORAGE = r"(?:s3[a-z]*|gcs|gs|azure|abfss?|wasbs?|adl|r2|hdfs|dbfs|file):/"
LOCATION_START: dict[Dialect, str] = {"snowflake": f"(?:@|{_STORAGE})", "databricks": f"(?:/|{_STORAGE})"}

# Azure writes `container@account`; only `user:password@` is a credential. A password may hold any character.
_CREDENTIALS = re.compile(r"\A(\w+://)[^/:]*:.*@", re.DOTALL)
_ROOT = re.compile(r'\w+://[^/]*|@(?:"[^"]*"|[^/])*|\w+:|')
_FILE_NAME = re.compile(r"\.[A-Za-z]\w*\Z")
_VARYING_FOLDER = re.compile(
    r"""[=*{\[]                                     # a partition or a wildcard
    | \A[\d_.:-]+\Z | \A(?:batch|chunk|part|run|shard)[_-]?\d+\Z
    | (?<!\d)(?:19|20)\d\d[_-][01]\d | \d{6} | [0-9a-f]{8}-[0-9a-f]{4}- | [0-9a-f]{16}  # a date or an id
    """,
    re.VERBOSE | re.IGNORECASE,
)


def is_location(text: str, dialect: Dialect) -> bool:
    return bool(re.match(LOCATION_START[dialect], text, re.IGNORECASE))


def stable_folder(location: str) -> str:
    """A URL, path or stage without credentials, a query, the file's name, or folders that differ from run to run."""
    address = _CREDENTIALS.sub(r"\1", location).partition("?")[0]
    root = _ROOT.match(address)
    assert root
    *folders, last = address[root.end() :].split("/")
    if not _FILE_NAME.search(last):
        folders.append(last)
    kept = [root[0]]
    for folder in filter(None, folders):
        if _VARYING_FOLDER.search(folder):
            break
        kept.append(folder)
    return root[0] if location.startswith("@") and location == root[0] else "/".join(kept) + "/"
