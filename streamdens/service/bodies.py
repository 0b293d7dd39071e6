"""Reads the records of a request, within limits of size and time."""

import asyncio
import json
from collections.abc import Iterator
from contextlib import contextmanager

import msgspec
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request

from streamdens.io.errors import BadEvent
from streamdens.service.worker import unavailable

BODY_LIMIT, RECORD_LIMIT, BODY_SECONDS = 4 * 2**20, 10_000, 30
# For all the requests that are being read or are waiting.
TOTAL_LIMIT = 16 * BODY_LIMIT
_CLOSE = {"Connection": "close"}

_split = msgspec.json.Decoder(list[msgspec.Raw]).decode


class Bodies:
    """Counts the bytes of the requests in hand, so that their memory has a bound."""

    def __init__(self) -> None:
        self._held: dict[int, int] = {}
        self._total = 0

    @contextmanager
    def holding(self, request: Request) -> Iterator[None]:
        self._held[id(request)] = 0
        try:
            yield
        finally:
            self._total -= self._held.pop(id(request))

    async def read(self, request: Request) -> bytes:
        """Read the body of a request that is being held."""
        # A browser asks before it sends this type to another site, and gets no leave.
        headers = dict(request.scope["headers"])
        kind = headers.get(b"content-type", b"").partition(b";")[0].strip().lower()
        if kind != b"application/json":
            raise HTTPException(415, "send the header Content-Type: application/json")
        if (length := headers.get(b"content-length", b"")).isdigit():
            _check_size(int(length))
        chunks, has_more = [], True
        try:
            async with asyncio.timeout(BODY_SECONDS):
                while has_more:
                    if (message := await request.receive())["type"] == "http.disconnect":
                        raise ClientDisconnect
                    chunks.append(message.get("body", b""))
                    has_more = message.get("more_body", False)
                    self._count(request, len(chunks[-1]))
        except (TimeoutError, ClientDisconnect):
            raise HTTPException(408, f"the body did not come in {BODY_SECONDS} s", _CLOSE) from None
        return b"".join(chunks)

    def _count(self, request: Request, size: int) -> None:
        self._held[id(request)] += size
        self._total += size
        _check_size(self._held[id(request)])
        if self._total > TOTAL_LIMIT:
            raise unavailable(f"{TOTAL_LIMIT >> 20} MiB of requests are waiting; try again")


def _check_size(size: int) -> None:
    if size > BODY_LIMIT:
        raise HTTPException(413, f"the body is longer than the limit of {BODY_LIMIT >> 20} MiB")


def records_of(body: bytes) -> list[str]:
    """Give the text of each record in a body that holds one, or a list."""
    try:
        text = body.decode("utf-8-sig").strip()
        if not text.startswith("["):
            return [text]
        try:
            return [str(each, "utf-8") for each in _limited(_split(text))]
        except msgspec.DecodeError:  # The slower parser takes NaN, and says more of a mistake.
            return list(map(json.dumps, _limited(json.loads(text))))
    except (ValueError, RecursionError) as reason:
        raise BadEvent(f"the body is not JSON in UTF-8: {reason}") from None


def _limited(records: list) -> list:
    if len(records) > RECORD_LIMIT:
        raise HTTPException(413, f"the list is longer than the limit of {RECORD_LIMIT:,} records")
    return records
