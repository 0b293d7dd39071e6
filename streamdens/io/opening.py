"""Where events come from: files, pipes, Kafka and Redis."""

import io
import re
from collections.abc import Callable
from pathlib import Path

from streamdens.io.brokers.address import Address, parse_address
from streamdens.io.brokers.kafka import KafkaSource
from streamdens.io.brokers.redis import RedisSource
from streamdens.io.errors import InputError
from streamdens.io.files.base import FileOptions
from streamdens.io.files.parquet import ParquetSource, is_parquet
from streamdens.io.files.text import TextSource
from streamdens.io.source import Source

_BROKERS: dict[str, Callable[[Address], Source]] = {
    "kafka": KafkaSource,
    "redis": RedisSource,
    "rediss": RedisSource,
}
_SCHEME = re.compile(r"([A-Za-z][A-Za-z0-9+]+):/")


def is_url(source: str) -> bool:
    """Tell a broker, which always goes on from its saved position, from a file or a pipe."""
    return bool(_SCHEME.match(source))


def is_prometheus(source: str) -> bool:
    return source.lower().startswith(("prometheus://", "prometheus+https://"))


def open_source(text: str, options: FileOptions, broker_settings: Path | None) -> Source:
    """Open what the user wrote as SOURCE."""
    if not (match := _SCHEME.match(text)):
        file = io.FileIO(0, closefd=False) if text == "-" else io.FileIO(text)
        return (ParquetSource if is_parquet(file) else TextSource)(file, text, options)
    scheme = match[1].lower()
    if scheme not in _BROKERS:
        raise InputError(
            f"cannot read {scheme}://; a source is a file, -, kafka://, redis:// or prometheus://"
        )
    return _BROKERS[scheme](parse_address(text, broker_settings))
