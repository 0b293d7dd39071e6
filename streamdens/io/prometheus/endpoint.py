"""A server's HTTP API. No redirect is followed, so a login goes nowhere else."""

import base64
import http.client
import ssl
from contextlib import closing
from urllib.parse import unquote

from streamdens.io.brokers.address import Address
from streamdens.io.errors import InputError

REPLY_LIMIT = 64 * 2**20


class Unanswered(Exception):
    """A request that may succeed later. `status` is 0 if there was no reply."""

    def __init__(self, reason: str, status: int = 0, is_too_much: bool = False) -> None:
        super().__init__(reason)
        self.status, self.is_too_much = status, is_too_much


class Endpoint:
    def __init__(self, address: Address, is_secure: bool, timeout: float) -> None:
        url, settings = address.url, address.settings
        if unknown := settings.keys() - {"token", "ca_file"}:
            raise InputError(f"{address.public} takes token and ca_file, not {min(unknown)}")
        self._host, self._path, self._timeout = address.hosts, url.path.rstrip("/"), timeout
        self._tls = (
            ssl.create_default_context(cafile=settings.get("ca_file")) if is_secure else None
        )
        self._headers = {}
        if token := settings.get("token"):
            if not (token.isascii() and token.isprintable()):
                raise InputError(f"the token for {address.public} is not plain ASCII")
            self._headers["Authorization"] = f"Bearer {token}"
        elif url.username:
            login = f"{unquote(url.username)}:{unquote(url.password or '')}".encode()
            self._headers["Authorization"] = f"Basic {base64.b64encode(login).decode()}"

    def ask(self, path: str, body: str | None = None, kind: str | None = None) -> bytes:
        """GET a path or POST a body to it, and give the reply."""
        link = (
            http.client.HTTPSConnection(self._host, timeout=self._timeout, context=self._tls)
            if self._tls
            else http.client.HTTPConnection(self._host, timeout=self._timeout)
        )
        headers = self._headers | ({"Content-Type": kind} if kind else {})
        try:
            with closing(link):
                link.request("GET" if body is None else "POST", self._path + path, body, headers)
                reply = link.getresponse()
                data = reply.read(REPLY_LIMIT + 1)
        except (OSError, http.client.HTTPException) as error:
            raise Unanswered(str(error), is_too_much=isinstance(error, TimeoutError)) from error
        if len(data) > REPLY_LIMIT:
            raise Unanswered(f"its reply is over {REPLY_LIMIT >> 20} MiB", is_too_much=True)
        if reply.status != 200:
            # Prometheus gives 422 for too many samples, and 503 for a query that took too long.
            reason = f"{reply.status} {data[:300].decode(errors='replace').strip()}"
            raise Unanswered(reason, reply.status, reply.status in (413, 422, 503, 504))
        return data
