"""Redis Streams."""

import json
import time
from collections.abc import Mapping
from typing import Any
from urllib.parse import urlencode

from streamdens.io.brokers.address import Address, Outage
from streamdens.io.brokers.backlog import in_time_order
from streamdens.io.brokers.messages import is_message, message_record
from streamdens.io.brokers.redis_stream import START, Stream
from streamdens.io.errors import BadEvent, InputError, import_extra, log
from streamdens.io.positions import StreamPosition
from streamdens.io.source import POLL_SECONDS, SIZE_LIMIT, TOO_LONG, Record, Records, Source

BATCH = 100
# Replies that waiting cures, for which the client has no class.
_PASSING = ("BUSY ", "UNBLOCKED ")

Mark = tuple[Stream, StreamPosition]


class RedisSource(Source):
    """Reads streams with XREAD, each from the ID of its last entry."""

    key = "redis"

    def __init__(self, address: Address) -> None:
        redis = import_extra("redis", "redis")
        self._errors = redis.exceptions
        self._keys = list(dict.fromkeys(address.values_of("stream")))
        settings = address.settings
        for name in ("stream", "decode_responses"):
            settings.pop(name, None)
        self._database = settings.get("db") or address.url.path.strip("/") or "0"
        if not (self._keys and all(self._keys) and self._database.isdecimal()):
            raise InputError("a Redis source is written redis://HOST:PORT/DB?stream=KEY")
        self._server = address.public
        self.name = f"{self._server}?stream={'&stream='.join(self._keys)}"
        self._outage = Outage(self.name)
        self._saved: Mapping[str, Any] = {}
        self._streams: list[Stream] = []
        # The shape of a reply depends on the protocol's version.
        query = urlencode(settings | {"protocol": "2"})
        try:
            self._client = redis.Redis.from_url(
                address.url._replace(query=query).geturl(),
                socket_timeout=5,
                socket_connect_timeout=2,
            )
            self._client.connection_pool.make_connection()
        except (TypeError, ValueError, AttributeError, self._errors.RedisError) as error:
            raise InputError(f"the Redis client refuses its settings: {error}") from None

    def resume(self, positions: Mapping[str, Any]) -> None:
        self._saved = positions

    def positions(self) -> dict[str, Any]:
        return {self._saved_as(stream.key): stream.position for stream in self._streams}

    def _saved_as(self, key: str) -> str:
        return f"redis:{self._database}/{key}"

    def records(self) -> Records:
        errors = self._errors
        while True:
            yield None
            try:
                self._streams = self._streams or self._find_streams()
                self._fetch()
            except errors.AuthenticationError as error:
                raise InputError(f"{self.name} refuses the login: {error}") from None
            except errors.RedisError as error:
                away = (errors.ConnectionError, errors.TimeoutError, errors.MasterDownError)
                if not (isinstance(error, away) or str(error).startswith(_PASSING)):
                    raise InputError(f"{self.name}: {error}") from None
                self._outage.begin(str(error))
                time.sleep(POLL_SECONDS)
                continue
            for stream, (after, fields) in in_time_order(self._streams):
                yield _entry_record((stream, after), fields)

    def _find_streams(self) -> list[Stream]:
        """Give the streams, or none while it is unclear whether a comma is part of a key."""
        keys = []
        for text in self._keys:
            parts = [part for part in text.split(",") if part]
            if len(parts) < 2 or self._is_stream(text):
                keys.append(text)
            elif any(map(self._is_stream, parts)):
                log.warning(
                    f"there is no stream {text!r}, so reading {' and '.join(map(repr, parts))}"
                )
                keys += parts
            else:
                self._outage.begin(f"neither {text!r} nor any part of it has entries yet")
                time.sleep(POLL_SECONDS)
                return []
        return [
            Stream(key, f"{self._server}?stream={key}", self._saved.get(self._saved_as(key)))
            for key in dict.fromkeys(keys)
        ]

    def _is_stream(self, key: str) -> bool:
        try:
            return self._saved_as(key) in self._saved or bool(self._client.xread({key: START}, 1))
        except self._errors.NoPermissionError:
            if "," not in key:
                raise
            return False

    def _fetch(self) -> None:
        """Read on in every stream whose entries have all been handed on."""
        streams = [stream for stream in self._streams if not stream.fetched]
        if not streams:
            return
        wait = int(POLL_SECONDS * 1000) if len(streams) == len(self._streams) else None
        pipeline = self._client.pipeline(transaction=False)
        pipeline.xread({stream.key: stream.position.entry_id for stream in streams}, BATCH, wait)
        for stream in streams:
            pipeline.xinfo_stream(stream.key)
        reply, *infos = pipeline.execute(raise_on_error=False)
        if isinstance(reply, Exception):
            raise reply
        infos = [self._usable(info, stream) for stream, info in zip(streams, infos, strict=True)]
        self._outage.end()
        entries = dict(reply or ())
        for stream, info in zip(streams, infos, strict=True):
            stream.take(entries.get(stream.key.encode(), []), info)

    def _usable(self, info: Any, stream: Stream) -> dict[str, Any] | None:
        if not isinstance(info, Exception):
            return info
        if isinstance(info, self._errors.NoPermissionError):
            stream.say_once("may lose entries unnoticed, as the ACL does not allow XINFO STREAM")
        elif "no such key" in str(info):
            stream.note_absence()
        else:
            raise info
        return None

    def advance(self, mark: Mark) -> None:
        stream, after = mark
        stream.position = after

    def place(self, mark: Mark) -> str:
        stream, after = mark
        entry = f"entry {after.entry_id}"
        return entry if len(self._streams) == 1 else f"stream {stream.key}, {entry}"

    def close(self) -> None:
        for stream in self._streams:
            stream.report_loss()
        self._client.close()


def _entry_record(mark: Mark, fields: dict[bytes, bytes]) -> Record:
    """Read an entry's fields as columns, unless its only field holds a JSON object."""
    values = list(fields.values())
    if len(values) == 1 and is_message(values[0]):
        return message_record(mark, values[0])
    if sum(map(len, fields)) + sum(map(len, values)) > SIZE_LIMIT:
        return mark, repr(fields)[:200], BadEvent(TOO_LONG)
    try:
        event = {name.decode(): value.decode() for name, value in fields.items()}
    except UnicodeDecodeError:
        return mark, repr(fields), BadEvent("it is not UTF-8 text")
    return mark, json.dumps(event), (tuple(event), tuple(event.values()))
