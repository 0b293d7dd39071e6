"""The record in a broker's message."""

from streamdens.io.errors import BadEvent
from streamdens.io.objects import parse_object
from streamdens.io.source import SIZE_LIMIT, TOO_LONG, Record


def message_record(mark: object, data: bytes) -> Record:
    """Read a broker's message, which is one JSON object in UTF-8."""
    if len(data) > SIZE_LIMIT:
        return mark, data[:200].decode(errors="replace"), BadEvent(TOO_LONG)
    try:
        text = data.decode("utf-8-sig")
    except UnicodeDecodeError:
        return mark, data.decode(errors="backslashreplace"), BadEvent("it is not UTF-8 text")
    return mark, text, parse_object(text)
