"""Where events come from: files, pipes, Kafka and Redis."""

import re
from collections.abc import Callable, Sequence
from pathlib import Path

from streamdens.cli.errors import UserError
from streamdens.cli.sources.base import Source
from streamdens.cli.sources.brokers import Address, parse_address
from streamdens.cli.sources.files import FileSource
from streamdens.cli.sources.kafka import KafkaSource
from streamdens.cli.sources.redis import RedisSource

__all__ = ["Source", "open_source"]

_BROKERS: dict[str, Callable[[Address], Source]] = {
    "kafka": KafkaSource,
    "redis": RedisSource,
    "rediss": RedisSource,
}
_SCHEME = re.compile(r"([A-Za-z][A-Za-z0-9+]+):/")


def open_source(
    text: str, wanted: Sequence[str], encoding: str, broker_settings: Path | None
) -> Source:
    """Open what the user wrote as SOURCE. A table's header must hold the `wanted` columns."""
    if not (match := _SCHEME.match(text)):
        return FileSource(text, wanted, encoding)
    scheme = match[1].lower()
    if scheme not in _BROKERS:
        raise UserError(f"cannot read {scheme}://; a source is a file, -, kafka:// or redis://")
    return _BROKERS[scheme](parse_address(text, broker_settings))
