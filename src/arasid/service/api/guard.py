"""Who may use the HTTP service: programs on this machine, or whoever has the token, and never a web page."""

import hmac
import ipaddress
import os
import re
from contextlib import suppress

from starlette.datastructures import Headers
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Receive, Scope, Send

from arasid.errors import require

TOKEN_VARIABLE = "ARASID_TOKEN"
SHORTEST_TOKEN = 16


def is_loopback(host: str) -> bool:
    """By its text alone: any other name may come to mean any address."""
    with suppress(ValueError):
        return ipaddress.ip_address(host).is_loopback
    return host.lower() == "localhost"


def token_for(host: str) -> str:
    """The token in the environment, which may be empty only for a service on loopback."""
    token, example = os.environ.get(TOKEN_VARIABLE, "").strip(), "as from `openssl rand -hex 16`"
    require(token or is_loopback(host), f"other machines may reach {host!r}, so set {TOKEN_VARIABLE}, {example}")
    require(
        not token or re.fullmatch(f"[!-~]{{{SHORTEST_TOKEN},}}", token),
        f"{TOKEN_VARIABLE} must be {SHORTEST_TOKEN} or more ASCII characters without spaces, {example}",
    )
    return token


class Guard:
    """ASGI middleware that refuses a request before any of its body is read."""

    def __init__(self, app: ASGIApp, token: str) -> None:
        self._app, self._token = app, token

    def _refusal(self, headers: Headers) -> JSONResponse | None:
        # A browser adds one of these to what a page sends, and neither to an address that its user types.
        if "origin" in headers or headers.get("sec-fetch-site", "none") != "none":
            return JSONResponse({"detail": "web pages may not use this service"}, 403)
        if self._token:
            scheme, _, given = headers.get("authorization", "").partition(" ")
            if scheme.lower() != "bearer" or not hmac.compare_digest(given.encode(), self._token.encode()):
                detail = f"send the header `Authorization: Bearer ${TOKEN_VARIABLE}`"
                return JSONResponse({"detail": detail}, 401, {"WWW-Authenticate": "Bearer"})
        # A page's own name can be pointed at loopback, after which the browser takes us for that page's server.
        elif not is_loopback(re.sub(r":\d+$", "", headers.get("host", "")).strip("[]")):
            return JSONResponse({"detail": f"without {TOKEN_VARIABLE}, the Host must be localhost or loopback"}, 403)
        return None

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        await (self._refusal(Headers(scope=scope)) or self._app)(scope, receive, send)
