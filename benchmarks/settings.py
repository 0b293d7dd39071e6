"""What a run of the benchmarks measures, and on which data."""

from __future__ import annotations

import csv
import dataclasses
import gzip
import itertools
from pathlib import Path
from typing import Any

from river import datasets

Example = tuple[dict[Any, Any], Any]
Stream = list[Example]

QUICK_EVENTS = 1200


@dataclasses.dataclass(frozen=True)
class Settings:
    quick: bool
    figure: Path
    streams: Path | None
    anomalies: Path | None
    late: list[str]
    series: Path | None = None
    regression: Path | None = None
    forecast: Path | None = None
    wheel: Path | None = None
    kpi: Path | None = None

    def size(self, full: int) -> int:
        """Return how much of a generated workload to run."""
        return full // 10 if self.quick else full

    @property
    def repeats(self) -> int:
        return 2 if self.quick else 7

    def labelled_streams(self) -> dict[str, Stream]:
        bundled = datasets.Bananas, datasets.ImageSegments, datasets.Phishing
        return self._load(self.streams, bundled, None)

    def anomaly_streams(self) -> dict[str, Stream]:
        return self._load(self.anomalies, [datasets.Shuttle], 20_000)

    def labelled_series(self) -> dict[str, Stream]:
        return self._load(self.series, [], None)

    def service_metrics(self) -> dict[str, Stream]:
        return self._load(self.kpi, [], None)

    def regression_streams(self) -> dict[str, Stream]:
        bundled = datasets.ChickWeights, datasets.TrumpApproval
        streams = self._load(self.regression, bundled, None)
        return {name: [(x, float(y)) for x, y in stream] for name, stream in streams.items()}

    def _load(self, folder: Path | None, bundled: Any, limit: int | None) -> dict[str, Stream]:
        limit = QUICK_EVENTS if self.quick else limit
        if folder is None:
            return {data.__name__: list(itertools.islice(data(), limit)) for data in bundled}
        paths = sorted([*folder.glob("*.csv"), *folder.glob("*.csv.gz")])
        if not paths:
            raise SystemExit(f"{folder} has no .csv or .csv.gz file")
        return {path.name.split(".")[0]: read_stream(path, limit) for path in paths}


def read_stream(path: Path, limit: int | None) -> Stream:
    """Read a CSV file with a header and the label last. An empty cell is an absent key."""
    with (gzip.open if path.suffix == ".gz" else open)(path, "rt", newline="") as file:
        reader = csv.reader(file)
        *names, _ = next(reader)
        *columns, labels = zip(*itertools.islice(reader, limit), strict=True)
    rows = zip(*map(_typed, columns), strict=True)
    return [
        ({name: value for name, value in zip(names, row, strict=True) if value != ""}, label)
        for row, label in zip(rows, labels, strict=True)
    ]


def _typed(column: tuple[str, ...]) -> list[float | str]:
    try:
        return [cell and float(cell) for cell in column]
    except ValueError:
        return list(column)
