"""A warehouse's error message, less anything that may be data.

Messages quote values, but they also echo them bare, so only known words stay, and names where a name is announced.
"""

import re
from importlib.resources import files

MESSAGE_LIMIT = 300
_READ_LIMIT = 4000

_KNOWN_WORDS = frozenset(files(__package__).joinpath("message_words.txt").read_text().split())
_CODE = re.compile(r"\s*(?:\d{6} \(\w{5}\):|\[[A-Z]+(?:[_.][A-Z]+)+\])?")
_ECHO = re.compile(r"== SQL|Row Values|\bTraceback\b|\n\s+at ")
_PART = re.compile(
    r"""(?P<safe>
          \b(?:object|table|view|schema|database|identifier|column|procedure|task|stage|warehouse|role|with\ name)
          \ (?:'[\w$."]{1,255}'|`[\w.`]{1,255}`)(?![^\s.,:])
        | \b(?:line|position|pos)\ \d{1,4}\b(?![^\s.,:)])
        | \bSQLSTATE:\ \w{5}\b
        | \b(?:can|don|doesn|isn)'t\b)
    | (?P<quote>['"`])(?:.*(?P=quote)(?!\w)|.*)    # to the last such mark, since a value may hold one
    | [^\s'"`.,:;()]+(?:[.,:;()]+[^\s'"`.,:;()]+)*""",
    re.VERBOSE | re.IGNORECASE | re.DOTALL,
)
_BLANKS = re.compile(r"\?(?:[ .,:;()]*\?)+")


def scrub_message(text: str) -> str:
    code = _CODE.match(text)
    assert code
    body = _ECHO.split(text[code.end() : _READ_LIMIT], maxsplit=1)[0]
    message = " ".join((code[0] + _PART.sub(_blank_unless_known, body)).split())
    message = _BLANKS.sub("?", message)
    return message if len(message) <= MESSAGE_LIMIT else message[: MESSAGE_LIMIT - 1] + "…"


def _blank_unless_known(part: re.Match[str]) -> str:
    return part[0] if part["safe"] or part[0].lower() in _KNOWN_WORDS else "?"
