"""How a source is read: the options that `read`, a `Runner` and the command share."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from streamdens.io.brokers.address import parse_address
from streamdens.io.errors import InputError
from streamdens.io.files.base import FileOptions
from streamdens.io.opening import is_prometheus, open_source
from streamdens.io.prometheus.source import PrometheusSource
from streamdens.io.reading.columns import Columns
from streamdens.io.reading.notation import Notation
from streamdens.io.source import Source

StrPath = str | os.PathLike[str]


@dataclass(frozen=True, kw_only=True)
class ReadingOptions:
    """Each field is the command's option of the same name."""

    time: str | None = None
    weight: str | None = None
    id: str | None = None
    ignore: Sequence[str] = ()
    missing: Sequence[str] = ()
    decimal: str = "."
    date_format: str | None = None
    time_zone: str | None = None
    encoding: str = "utf-8"
    no_header: bool = False
    broker_settings: StrPath | None = None
    query: str | None = None
    history: str | None = None
    step: str | None = None

    def __post_init__(self) -> None:
        for name in "ignore", "missing":
            if isinstance(value := getattr(self, name), str):
                object.__setattr__(self, name, [value])
        if self.decimal not in (".", ","):
            raise InputError(f"--decimal is a point or a comma, not {self.decimal!r}")

    def notation(self) -> Notation:
        return Notation(self.decimal, self.missing, self.date_format, self.time_zone)

    def open(self, source: StrPath, columns: Columns, learning: bool, may_grow: bool) -> Source:
        options = FileOptions(
            wanted=[name for name in columns.required(learning) if name],
            encoding=self.encoding,
            decimal=self.decimal,
            has_header=not self.no_header,
            may_grow=may_grow,
            is_unused=columns.is_unused,
        )
        settings = None if self.broker_settings is None else Path(self.broker_settings)
        query = self.query, self.history, self.step
        if is_prometheus(name := os.fspath(source)):
            return PrometheusSource(parse_address(name, settings), *query)
        if any(query):
            raise InputError("--query, --history and --step are for a prometheus:// source")
        return open_source(name, options, settings)
