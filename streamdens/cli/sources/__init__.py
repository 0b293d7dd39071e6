"""Where events come from: files, pipes, Kafka and Redis."""

import io
import re
from collections.abc import Callable
from pathlib import Path

from streamdens.cli.errors import UserError
from streamdens.cli.sources.base import Source
from streamdens.cli.sources.brokers import Address, parse_address
from streamdens.cli.sources.files import FileOptions
from streamdens.cli.sources.kafka import KafkaSource
from streamdens.cli.sources.parquet import ParquetSource, is_parquet
from streamdens.cli.sources.redis import RedisSource
from streamdens.cli.sources.text import TextSource

__all__ = ["FileOptions", "Source", "open_source"]

_BROKERS: dict[str, Callable[[Address], Source]] = {
    "kafka": KafkaSource,
    "redis": RedisSource,
    "rediss": RedisSource,
}
_SCHEME = re.compile(r"([A-Za-z][A-Za-z0-9+]+):/")


def open_source(text: str, options: FileOptions, broker_settings: Path | None) -> Source:
    """Open what the user wrote as SOURCE."""
    if not (match := _SCHEME.match(text)):
        file = io.FileIO(0, closefd=False) if text == "-" else io.FileIO(text)
        return (ParquetSource if is_parquet(file) else TextSource)(file, text, options)
    scheme = match[1].lower()
    if scheme not in _BROKERS:
        raise UserError(f"cannot read {scheme}://; a source is a file, -, kafka:// or redis://")
    return _BROKERS[scheme](parse_address(text, broker_settings))
