"""Run streamdens and its peers side by side, and write the tables and the figure."""

from __future__ import annotations

import argparse
import importlib
import sys
from pathlib import Path

from benchmarks.report import page_with, splice
from benchmarks.settings import Settings

ROOT = Path(__file__).parent.parent
SECTIONS = [
    "classification",
    "kinds",
    "uses",
    "wrappers",
    "regression",
    "forecasting",
    "dates",
    "speed",
    "densities",
    "quantiles",
    "anomalies",
    "drift",
    "series",
    "batches",
    "indices",
    "growth",
    "startup",
    "pipe",
    "service",
    "dask_scaling",
]


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
    add = parser.add_argument
    add("--streams", type=Path, metavar="FOLDER", help="CSV files with a header, the label last")
    add("--anomalies", type=Path, metavar="FOLDER", help="the same, with 1 for an anomaly, else 0")
    add("--series", type=Path, metavar="FOLDER", help="the same, with a timestamp and a value")
    add("--kpi", type=Path, metavar="FOLDER", help="the same, with a time and a value")
    add("--regression", type=Path, metavar="FOLDER", help="the same, with a number last")
    add("--forecast", type=Path, metavar="FOLDER", help="the same, with a time and a value")
    add("--wheel", type=Path, metavar="FILE", help="from `make wheel`, to time its start-up")
    add(
        "--late",
        nargs="+",
        default=[],
        metavar="STREAM",
        help="the streams to run with late labels",
    )
    add(
        "--only",
        nargs="+",
        choices=SECTIONS,
        default=SECTIONS,
        metavar="SECTION",
        help="%(choices)s",
    )
    add("--quick", action="store_true", help="short runs, with rough figures")
    add("--docs", action="store_true", help="write into the manual, not into build/benchmarks")
    return parser.parse_args()


def main() -> None:
    options = parse_options()
    folder = ROOT / ("docs/images" if options.docs else "build/benchmarks")
    folder.mkdir(parents=True, exist_ok=True)
    figure, data = folder / "tradeoff.png", (options.streams, options.anomalies)
    settings = Settings(
        options.quick,
        figure,
        *data,
        options.late,
        options.series,
        options.regression,
        options.forecast,
        options.wheel,
        options.kpi,
    )
    for section in options.only:
        print(f"Measuring {section}", file=sys.stderr)
        for name, text in importlib.import_module(f"benchmarks.{section}").run(settings).items():
            print(f"\n## {name}\n\n{text}\n", flush=True)
            if options.docs:
                page = page_with(name, ROOT / "docs")
                page.write_text(splice(page.read_text("utf-8"), name, text), "utf-8")
            else:
                (folder / f"{name}.md").write_text(f"{text}\n", "utf-8")


if __name__ == "__main__":
    main()
