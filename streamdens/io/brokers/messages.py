"""The record in a broker's message."""

import re

from streamdens.io.errors import BadEvent
from streamdens.io.objects import parse_object
from streamdens.io.source import SIZE_LIMIT, TOO_LONG, Record

# The Schema Registry's serializers write 0 and a schema's number, or 1 and its GUID.
_PREFIX = re.compile(rb"\x00.{4}|\x01.{16}", re.DOTALL)
# One brace is not enough: it is also Avro for -62.
_OBJECT = re.compile(rb'\s*\{\s*["}]')
_NOT_JSON = (
    "it has the Schema Registry's prefix and no JSON object behind it; Avro and Protobuf cannot "
    "be read, so pipe in the JSON Lines of a consumer that decodes them"
)


def is_message(data: bytes) -> bool:
    """Tell whether a field of a Redis entry is meant to hold a whole event."""
    return data.lstrip().startswith(b"{") or bool(_PREFIX.match(data))


def message_record(mark: object, data: bytes) -> Record:
    """Read a broker's message: one JSON object in UTF-8, perhaps behind a schema's ID."""
    if len(data) > SIZE_LIMIT:
        return mark, data[:200].decode(errors="replace"), BadEvent(TOO_LONG)
    if prefix := _PREFIX.match(data):
        if not _OBJECT.match(data, prefix.end()):
            return _refused(mark, data, _NOT_JSON)
        data = data[prefix.end() :]
    try:
        text = data.decode("utf-8-sig")
    except UnicodeDecodeError:
        return _refused(mark, data, "it is not UTF-8 text; a message must be JSON, not binary")
    return mark, text, parse_object(text)


def _refused(mark: object, data: bytes, reason: str) -> Record:
    return mark, data.decode(errors="backslashreplace"), BadEvent(reason)
