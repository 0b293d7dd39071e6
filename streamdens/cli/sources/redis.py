"""Redis Streams."""

import json
import time
from collections.abc import Iterator
from typing import Any
from urllib.parse import urlencode

from streamdens.cli.errors import BadEvent, UserError, import_extra
from streamdens.cli.sources.base import POLL_SECONDS, SIZE_LIMIT, TOO_LONG, Pause, Record, Source
from streamdens.cli.sources.brokers import Address, Outage
from streamdens.cli.sources.objects import message_record
from streamdens.cli.terminal import say

BATCH = 100


class RedisSource(Source):
    """Reads a stream with XREAD. Its position is the ID of the last entry."""

    def __init__(self, address: Address) -> None:
        self._redis = import_extra("redis", "redis")
        settings = dict(address.settings)
        self._stream = settings.pop("stream", "")
        settings.pop("decode_responses", None)
        database = settings.get("db") or address.url.path.strip("/") or "0"
        if not self._stream or not database.isdecimal():
            raise UserError("a Redis source is written redis://HOST:PORT/DB?stream=KEY")
        self.name = f"{address.public}?stream={self._stream}"
        self.key = f"redis:{database}/{self._stream}"
        self._outage = Outage(self.name)
        # The shape of a reply depends on the protocol's version.
        query = urlencode(settings | {"protocol": "2"})
        try:
            self._client = self._redis.Redis.from_url(
                address.url._replace(query=query).geturl(),
                socket_timeout=5,
                socket_connect_timeout=2,
            )
            self._client.connection_pool.make_connection()
        except (TypeError, ValueError, AttributeError, self._redis.RedisError) as error:
            raise UserError(f"the Redis client refuses its settings: {error}") from None

    def records(self, pause: Pause) -> Iterator[Record]:
        is_connected = False
        while True:
            pause()
            entries = self._read(is_connected)
            is_connected = entries is not None
            for entry_id, fields in entries or ():
                yield _entry_record(entry_id.decode(), fields)

    def _read(self, is_connected: bool) -> list[Any] | None:
        """Give the next entries, or None if the server is away."""
        try:
            if not is_connected:
                self._check_stream()
            reply = self._client.xread(
                {self._stream: self.position or "0-0"}, BATCH, int(POLL_SECONDS * 1000)
            )
        except self._redis.AuthenticationError as error:
            raise UserError(f"{self.name} refuses the login: {error}") from None
        except (self._redis.ConnectionError, self._redis.TimeoutError) as error:
            self._outage.begin(str(error))
            time.sleep(POLL_SECONDS)
            return None
        except self._redis.RedisError as error:
            raise UserError(f"{self.name}: {error}") from None
        return reply[0][1] if reply else []

    def _check_stream(self) -> None:
        """Speak up if the stream is not there, or no longer reaches the saved position."""
        oldest = self._client.xrange(self._stream, count=1)
        newest = self._client.xrevrange(self._stream, count=1)
        self._outage.end()
        if not (oldest and newest):
            say(f"{self.name} has no entries yet; waiting for some")
        elif self.position and _order(oldest[0][0].decode()) > _order(self.position):
            say(f"{self.name} was trimmed past entry {self.position}; events may have been lost")
        elif self.position and _order(newest[0][0].decode()) < _order(self.position):
            say(f"{self.name} ends before entry {self.position}; only later entries will be read")

    def place(self, mark: str) -> str:
        return f"entry {mark}"

    def close(self) -> None:
        self._client.close()


def _order(entry_id: str) -> list[int]:
    return [int(part) for part in entry_id.split("-")]


def _entry_record(entry_id: str, fields: dict[bytes, bytes]) -> Record:
    """Read an entry's fields as columns, unless its only field holds a JSON object."""
    values = list(fields.values())
    if len(values) == 1 and values[0].lstrip().startswith(b"{"):
        return message_record(entry_id, values[0])
    if sum(map(len, fields)) + sum(map(len, values)) > SIZE_LIMIT:
        return entry_id, repr(fields)[:200], BadEvent(TOO_LONG)
    try:
        event = {name.decode(): value.decode() for name, value in fields.items()}
    except UnicodeDecodeError:
        return entry_id, repr(fields), BadEvent("it is not UTF-8 text")
    return entry_id, json.dumps(event), (tuple(event), tuple(event.values()))
