"""Who may use the service: whoever has its token or, if there is none, this machine."""

import functools
import ipaddress
import secrets
from collections import Counter
from urllib.parse import urlsplit

from starlette.responses import JSONResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from streamdens.io.errors import InputError
from streamdens.service.page import page

_HEADERS = [(b"cache-control", b"no-store"), (b"x-content-type-options", b"nosniff")]
_CHALLENGE = {"WWW-Authenticate": "Bearer"}


def error(status: int, reason: str, headers: dict[str, str] | None = None) -> Response:
    return JSONResponse({"error": reason.encode(errors="replace").decode()}, status, headers)


def check_token(token: str) -> None:
    if not (token and token.isascii() and token.isprintable() and " " not in token):
        raise InputError("a token is one word of ASCII letters, digits and punctuation")


@functools.lru_cache(maxsize=64)
def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


class Guard:
    """Middleware that turns strangers away, and counts the replies by their status."""

    def __init__(self, app: ASGIApp, token: str | None, statuses: Counter[int]) -> None:
        self._app, self._statuses = app, statuses
        self._token = None if token is None else token.encode()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def counting(message: Message) -> None:
            if message["type"] == "http.response.start":
                self._statuses[message["status"]] += 1
                message["headers"] = [*message["headers"], *_HEADERS]
            await send(message)

        refusal = self._refusal(scope) if scope["type"] == "http" else None
        await (refusal or self._app)(scope, receive, counting)

    def _refusal(self, scope: Scope) -> Response | None:
        headers = dict(scope["headers"])
        if self._token is None:
            if _is_local(headers.get(b"host", b""), (scope.get("server") or ["localhost"])[0]):
                return None
            return error(403, "without a token, the service answers only at localhost")
        scheme, _, given = headers.get(b"authorization", b"").partition(b" ")
        path = scope["path"].removeprefix(scope.get("root_path", ""))
        is_right = secrets.compare_digest(given.strip(), self._token)
        if path == "/healthz" or (is_right and scheme.lower() == b"bearer"):
            return None
        if path == "/":  # The page holds no data, and asks for the token.
            return page(401, _CHALLENGE)
        return error(401, "send the token as Authorization: Bearer TOKEN", _CHALLENGE)


@functools.lru_cache(maxsize=64)
def _is_local(host: bytes, server: str) -> bool:
    """Another site can point its name at this machine, but a browser then sends that name."""
    try:
        name = urlsplit(f"//{host.decode('latin-1')}").hostname or ""
    except ValueError:
        return False
    try:
        return ipaddress.ip_address(server).is_loopback and is_loopback(name)
    except ValueError:  # a Unix socket, or a client within this process
        return is_loopback(name) or name == server
