"""How far each source has been read, and how a state file's notes hold that."""

from collections import Counter
from collections.abc import Mapping, Sequence
from types import MappingProxyType
from typing import Any, NamedTuple

from streamdens.io.errors import log

# The offset after the last message that was read, and that message's leader epoch. The next offset
# can be later, past the markers of transactions, whose epochs the client does not give.
Anchor = tuple[int, int]

# The notes that say more about a position, each by the position's key.
_DETAILS = ("topic_ids", "leader_epochs", "partition_counts", "entry_counts")


class TopicPosition(NamedTuple):
    offsets: dict[int, int]
    """Each partition's next offset."""
    topic_id: str | None = None
    """Tells the topic from a later one of the same name."""
    anchors: Mapping[int, Anchor] = MappingProxyType({})
    """Tell a partition's log from one that was cut and has grown again."""
    first_count: int | None = None
    """How many partitions the topic had when it was first read."""


class StreamPosition(NamedTuple):
    entry_id: str
    entries: int | None = None
    """How many of the entries ever added to the stream were read or are known to be gone."""


class QueryPosition(NamedTuple):
    """A place among the steps of a PromQL query. Times are in milliseconds."""

    time: int
    series: str
    """The last one that was read at that time, if any was."""
    step: int
    history_end: int
    last_blind: int
    """The latest step at which the server had scraped nothing, though it `scrapes`."""
    scrapes: bool


def to_notes(positions: Mapping[str, Any]) -> dict[str, dict[str, Any]]:
    notes: dict[str, dict[str, Any]] = {name: {} for name in ("positions", *_DETAILS)}
    for key in sorted(positions):
        match positions[key]:
            case TopicPosition(offsets, topic_id, anchors, first_count):
                notes["positions"][key] = dict(sorted(offsets.items()))
                notes["topic_ids"][key] = topic_id
                notes["leader_epochs"][key] = dict(sorted(anchors.items()))
                notes["partition_counts"][key] = first_count
            case StreamPosition(entry_id, entries):
                notes["positions"][key] = entry_id
                notes["entry_counts"][key] = entries
            case QueryPosition() as position:
                notes["positions"][key] = list(position)
            case position:
                notes["positions"][key] = position
    return notes


def from_notes(notes: Mapping[str, Any]) -> dict[str, Any] | None:
    """Give the positions in some notes, or None if they are not sound."""
    saved, details = notes.get("positions"), [notes.get(name, {}) for name in _DETAILS]
    if not (isinstance(saved, dict) and all(isinstance(each, dict) for each in details)):
        return None
    positions = {k: _position(k, saved[k], *(each.get(k) for each in details)) for k in saved}
    return None if None in positions.values() else positions


def _position(key: Any, saved: Any, topic_id: Any, anchors: Any, count: Any, entries: Any) -> Any:
    match key, saved:
        case "file", tuple((int(), int())):
            return saved
        case "prometheus", [int(), str(), int(step), int(), int(), bool()] if step > 0:
            return QueryPosition(*saved)
        case str(), str() if key.startswith("redis:"):
            is_id = [part.isdecimal() for part in saved.split("-")] == [True, True]
            if is_id and (entries is None or _is_count(entries)):
                return StreamPosition(saved, entries)
        case str(), dict() if key.startswith("kafka:"):
            anchors = {} if anchors is None else anchors
            if (
                all(map(_is_count, [*saved, *saved.values()]))
                and isinstance(topic_id, str | None)
                and isinstance(anchors, dict)
                and all(_is_anchor(anchors[n], saved.get(n, -1)) for n in anchors)
                and (count is None or _is_count(count))
            ):
                return TopicPosition(saved, topic_id, anchors, count)
    return None


def _is_anchor(anchor: object, next_offset: int) -> bool:
    match anchor:
        case tuple((int(offset), int(epoch))):
            return 0 <= offset <= next_offset and 0 <= epoch < 2**31
    return False


def _is_count(number: object) -> bool:
    return isinstance(number, int) and 0 <= number < 2**63


def merge_positions(states: Sequence[Mapping[str, Any]]) -> dict[str, Any]:
    """Keep the position in each source, or partition, that only one of some states has read."""
    merged = {}
    for key in dict.fromkeys(key for positions in states for key in positions):
        first, *others = found = [positions[key] for positions in states if key in positions]
        if not others:
            merged[key] = first
        elif isinstance(first, TopicPosition) and (joined := _join_partitions(key, found)):
            merged[key] = joined
    return merged


def _join_partitions(key: str, parts: list[TopicPosition]) -> TopicPosition | None:
    if len({part.topic_id for part in parts}) > 1:
        return None
    readers = Counter(number for part in parts for number in part.offsets)
    if shared := sorted(number for number in readers if readers[number] > 1):
        log.warning(
            f"several states have read partition {', '.join(map(str, shared))} of {key}: an event "
            "counts once for each that learnt it, and no offset is kept there"
        )
    offsets = {n: at for part in parts for n, at in part.offsets.items() if readers[n] == 1}
    anchors = {n: at for part in parts for n, at in part.anchors.items() if readers[n] == 1}
    # A partition that has no offset must not be taken for one that was added later.
    count = max(max(readers, default=0) + 1, *(part.first_count or 0 for part in parts))
    return TopicPosition(offsets, parts[0].topic_id, anchors, count) if offsets else None


def in_words(key: str, position: Any) -> str:
    match position:
        case StreamPosition(entry_id):
            return f"entry {entry_id} of {key}"
        case QueryPosition(time):
            return f"Unix time {time // 1000} of {key}"
        case TopicPosition(offsets):
            listed = ", ".join(f"{offsets[n]:,} (partition {n})" for n in sorted(offsets))
            return f"offsets {listed} of {key}"
    return f"line {position[0]:,} of a file"
