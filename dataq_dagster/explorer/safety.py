"""Who may ask, and what a browser may do with the answer."""

import os
import secrets
from base64 import b64decode
from contextlib import suppress
from urllib.parse import urlsplit

from starlette.middleware.base import BaseHTTPMiddleware, RequestResponseEndpoint
from starlette.middleware.trustedhost import TrustedHostMiddleware
from starlette.requests import Request
from starlette.responses import PlainTextResponse, Response
from starlette.types import ASGIApp

from dataq_dagster.config.explorer import Explorer
from dataq_dagster.model.errors import DataQError

_LOOPBACK = ("127.0.0.1", "localhost", "::1")
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; base-uri 'none'; form-action 'self'; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "no-referrer",
    "Cache-Control": "no-cache",
}


def read_token(options: Explorer) -> str | None:
    token = os.environ.get(options.token_env, "").strip()
    if not token and options.host not in _LOOPBACK:
        raise DataQError(
            f"Listening on {options.host} lets other machines in, so it needs a token. "
            f"Set {options.token_env} to a long random value."
        )
    return token or None


def guarded(app: ASGIApp, options: Explorer, token: str | None) -> ASGIApp:
    async def admit(request: Request, call_next: RequestResponseEndpoint) -> Response:
        if token and not secrets.compare_digest(_offered_token(request), token.encode()):
            challenge = {"WWW-Authenticate": 'Basic realm="DataQ", charset="UTF-8"'}
            return PlainTextResponse("Sign in with any name, and the explorer's token as password.", 401, challenge)
        response = await call_next(request)
        response.headers.update(_HEADERS)
        return response

    # The Host check stops another site from reading us by pointing its own name at this machine.
    # Beyond loopback we cannot know our names, and such a site would lack the token.
    known = ["127.0.0.1", "localhost", "[::1]", urlsplit(options.base_url).hostname or "localhost"]
    hosts = known if options.host in _LOOPBACK else ["*"]
    return TrustedHostMiddleware(BaseHTTPMiddleware(app, admit), hosts, www_redirect=False)


def _offered_token(request: Request) -> bytes:
    scheme, _, value = request.headers.get("Authorization", "").partition(" ")
    if scheme.lower() == "basic":
        with suppress(ValueError):
            return b64decode(value).partition(b":")[2]
    return value.encode()
