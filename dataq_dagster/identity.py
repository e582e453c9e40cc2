"""The one place where an asset's namespace and name are built, so that every source agrees byte for byte."""

import re
from collections.abc import Iterable
from fnmatch import fnmatchcase
from itertools import takewhile
from urllib.parse import urlsplit

from dataq_dagster.model.graph import Asset
from dataq_dagster.model.vocabulary import Dialect

_PART = re.compile(r'(?:^|\.)(?:"((?:[^"]|"")*)"(?=\.|\Z)|([^.]*))')
_URL = re.compile(r"(?P<scheme>[a-z][a-z0-9+]*):(?://(?P<host>[^/]*)|(?=/))(?P<path>.*)", re.IGNORECASE | re.DOTALL)
# A password may hold a slash or an at sign. Azure's `container@account` is no credential, and nor is a port.
_CREDENTIALS = re.compile(r"\A(\w+://)(?:[^/:]*:(?!\d+/)[^@]*@(?:[^/?]*@)?|(?<=https://)[^/?]*@)", re.IGNORECASE)
_FILE_NAME = re.compile(r"\.[A-Za-z]\w*\Z")
_VARYING_FOLDER = re.compile(
    r"""[=*{\[]                                                                         # a partition or a wildcard
    | \A[\d_.:-]+\Z | \A(?:batch|chunk|part|run|shard)[_-]?\d+\Z                        # a number
    | (?<!\d)(?:19|20)\d\d[_-][01]\d | \d{6} | [0-9a-f]{8}-[0-9a-f]{4}- | [0-9a-f]{16}  # a date or an id
    """,
    re.VERBOSE | re.IGNORECASE,
)
_SCHEME_SPELLINGS = {"s3a": "s3", "s3n": "s3", "gcs": "gs"}
_DEFAULT_PORTS = {"http": 80, "https": 443}


def join(*parts: str) -> str:
    """A dotted name from parts that already have their stored case."""
    return ".".join('"' + part.replace('"', '""') + '"' if "." in part or '"' in part else part for part in parts)


def split(name: str) -> tuple[str, ...]:
    """The inverse of `join`."""
    if '"' not in name:
        return tuple(name.split("."))
    return tuple(quoted.replace('""', '"') or plain for quoted, plain in _PART.findall(name))


def join_sql(*columns: str) -> str:
    """`join` as a DuckDB expression over the given expressions. It is null if any part is."""
    quote = """case when regexp_matches({0}, '[."]') then '"' || replace({0}, '"', '""') || '"' else {0} end"""
    return "(" + " || '.' || ".join(quote.format(column) for column in columns) + ")"


def fold(part: str, dialect: Dialect, *, quoted: bool = False) -> str:
    """A part of a table's name as written in SQL, in the case that the catalog stores."""
    if dialect == "databricks":
        return part.lower()
    return part if quoted else part.upper()


def stage(*parts: str) -> str:
    return "@" + join(*parts)


def is_table(name: str) -> bool:
    """False for a stage or a location."""
    return not name.startswith("@") and not _URL.match(name)


def matches(name: str, patterns: Iterable[str]) -> bool:
    """Whether a name fits any of the settings' shell-style patterns, in any letter case."""
    return any(fnmatchcase(name.lower(), pattern.lower()) for pattern in patterns)


def snowflake_namespace(account: str) -> str:
    segments = account.split(".")
    if "-" in segments[0]:
        return f"snowflake://{segments[0]}"
    defaults = ["us-west-1", "aws"]
    return "snowflake://" + ".".join(segments + defaults[len(segments) - 1 :])


def unity_catalog_namespace(workspace_url: str) -> str:
    address = urlsplit(workspace_url if "://" in workspace_url else f"https://{workspace_url}")
    return f"unitycatalog://{address.netloc.rpartition('@')[2].lower()}"


def location(url: str) -> str:
    """A file's or folder's URL as the name of its lasting folder, without credentials."""
    url = _CREDENTIALS.sub(r"\1", url).partition("?")[0]
    found = _URL.match(url if _URL.match(url) else f"file:/{url.lstrip('/')}")
    assert found
    scheme = _SCHEME_SPELLINGS.get(found["scheme"].lower(), found["scheme"].lower())
    return "/".join([f"{scheme}://{found['host'] or ''}", *lasting_folders(found["path"])])


def lasting_folders(path: str) -> list[str]:
    """A path less its query, its file's name, and all from the first folder that differs from run to run."""
    *folders, last = path.partition("?")[0].split("/")
    if not _FILE_NAME.search(last):
        folders.append(last)
    return list(takewhile(lambda folder: not _VARYING_FOLDER.search(folder), filter(None, folders)))


def locate(namespace: str, name: str, *, s3_endpoint: str | None = None) -> Asset:
    """The asset behind a name met in `namespace`. A location has a namespace of its own."""
    found = _URL.match(name)
    if not found:
        return Asset(namespace, name)
    host = found["host"] or ""
    if s3_endpoint and found["scheme"] == "s3":
        host = f"{_endpoint_host(s3_endpoint)}/{host}"
    return Asset(f"{found['scheme']}://{host}", found["path"].strip("/") or "/")


def _endpoint_host(endpoint: str) -> str:
    address = urlsplit(endpoint if "://" in endpoint else f"https://{endpoint}")
    port = "" if address.port in (None, _DEFAULT_PORTS.get(address.scheme)) else f":{address.port}"
    return f"{address.hostname}{port}"
