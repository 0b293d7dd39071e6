"""How far each source has been read, and how a state file's notes hold that."""

from collections.abc import Mapping
from typing import Any, NamedTuple


class TopicPosition(NamedTuple):
    offsets: dict[int, int]
    """Each partition's next offset."""
    topic_id: str | None = None
    """Tells the topic from a later one of the same name."""


class StreamPosition(NamedTuple):
    entry_id: str
    entries: int | None = None
    """How many of the entries ever added to the stream were read or are known to be gone."""


def to_notes(positions: Mapping[str, Any]) -> dict[str, dict[str, Any]]:
    notes: dict[str, dict[str, Any]] = {"positions": {}, "topic_ids": {}, "entry_counts": {}}
    for key in sorted(positions):
        match positions[key]:
            case TopicPosition(offsets, topic_id):
                notes["positions"][key] = dict(sorted(offsets.items()))
                notes["topic_ids"][key] = topic_id
            case StreamPosition(entry_id, entries):
                notes["positions"][key] = entry_id
                notes["entry_counts"][key] = entries
            case position:
                notes["positions"][key] = position
    return notes


def from_notes(notes: Mapping[str, Any]) -> dict[str, Any] | None:
    """Give the positions in some notes, or None if they are not sound."""
    match notes.get("positions"), notes.get("topic_ids", {}), notes.get("entry_counts", {}):
        case dict(saved), dict(ids), dict(counts):
            positions = {k: _position(k, saved[k], ids.get(k), counts.get(k)) for k in saved}
            return None if None in positions.values() else positions
    return None


def _position(key: Any, saved: Any, topic_id: Any, entries: Any) -> Any:
    match key, saved:
        case "file", tuple((int(), int())):
            return saved
        case str(), str() if key.startswith("redis:"):
            is_id = [part.isdecimal() for part in saved.split("-")] == [True, True]
            if is_id and (entries is None or _is_count(entries)):
                return StreamPosition(saved, entries)
        case str(), dict() if key.startswith("kafka:"):
            if all(map(_is_count, [*saved, *saved.values()])) and isinstance(topic_id, str | None):
                return TopicPosition(saved, topic_id)
    return None


def _is_count(number: object) -> bool:
    return isinstance(number, int) and 0 <= number < 2**63


def in_words(key: str, position: Any) -> str:
    match position:
        case StreamPosition(entry_id):
            return f"entry {entry_id} of {key}"
        case TopicPosition(offsets):
            listed = ", ".join(f"{offsets[n]:,} (partition {n})" for n in sorted(offsets))
            return f"offsets {listed} of {key}"
    return f"line {position[0]:,} of a file"
