"""Records from JSON objects: a line of a file, or a broker's message."""

import functools
import json
from collections.abc import Callable
from itertools import chain
from typing import Any

import msgspec

from streamdens.io.errors import BadEvent, excerpt
from streamdens.io.source import Fields, Outline

DEPTH_LIMIT = 100
_TOO_DEEP = f"its JSON is nested more than {DEPTH_LIMIT} deep"


def parse_object(text: str) -> Fields | BadEvent:
    try:
        event = _decode(text)
    except RecursionError:
        return BadEvent(_TOO_DEEP)
    except json.JSONDecodeError as error:
        if text.lstrip().startswith("["):
            return BadEvent("it opens a JSON array; write one object on each line, with no array")
        return BadEvent(
            f"{excerpt(text)} is not one JSON object: {error.msg} (character {error.pos + 1})"
        )
    except ValueError:
        return BadEvent("it holds an integer with thousands of digits")
    if not isinstance(event, dict):
        return BadEvent(f"{excerpt(text)} is not a JSON object; write one object for each event")
    if text.count("{") + text.count("[") > DEPTH_LIMIT and _is_too_deep(event):
        return BadEvent(_TOO_DEEP)
    return tuple(event), tuple(event.values())


def _decode(text: str) -> object:
    try:
        return msgspec.json.decode(text)
    except (ValueError, msgspec.DecodeError):
        return json.loads(text)  # slower, but it takes NaN, and says more of a mistake


def _is_too_deep(event: dict[str, object]) -> bool:
    level: list[dict | list] = [event]
    for _ in range(DEPTH_LIMIT):
        members = (outer.values() if isinstance(outer, dict) else outer for outer in level)
        level = [inner for inner in chain.from_iterable(members) if type(inner) in (dict, list)]
        if not level:
            return False
    return True


def object_columns(texts: list[str], outline: Outline) -> list[Any] | None:
    """Give each name's values, or None unless every line is a flat object with just those names."""
    try:
        objects = map(_decoder_of(tuple(outline.names)), texts)
        values = list(chain.from_iterable(map(msgspec.structs.astuple, objects)))
    except (ValueError, msgspec.DecodeError):
        return None
    return [values[at :: len(outline.names)] for at in range(len(outline.names))]


@functools.lru_cache(maxsize=8)
def _decoder_of(names: tuple[str, ...]) -> Callable[[str], Any]:
    """Known names are matched without making strings or a dict, which halves the time."""
    keys = {f"field{at}": name for at, name in enumerate(names)}
    fields: Any = [(field, float | int | str | bool | None) for field in keys]
    kind = msgspec.defstruct("Event", fields, rename=keys, forbid_unknown_fields=True, gc=False)
    return msgspec.json.Decoder(kind).decode
