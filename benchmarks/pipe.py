"""Events piped through `streamdens classify`, against the same model in a bare Python loop."""

import itertools
import json
import subprocess
import sys
import time

import numpy as np
import psutil

import streamdens
from benchmarks.report import Tables, table
from benchmarks.settings import Settings, Stream
from benchmarks.timing import predict_and_learn
from streamdens.cli.models import CLASSIFIERS

FEATURES = 8
BLOCK = 10_000
# The model, the format, and the number of events in a full run.
CASES = [
    ("adaptive", "CSV", 5_000_000),
    ("histogram", "CSV", 5_000_000),
    ("histogram", "JSON Lines", 1_000_000),
    ("parzen", "CSV", 1_000_000),
    ("knn", "CSV", 1_000_000),
]


def make_block() -> Stream:
    """Make the events that the stream repeats: two overlapping classes."""
    rng = np.random.default_rng(0)
    labels = rng.integers(2, size=BLOCK)
    rows = rng.normal(labels[:, None] * 0.5, size=(BLOCK, FEATURES)).round(6)
    names = [f"x{j}" for j in range(FEATURES)]
    return [
        (dict(zip(names, row, strict=True)), ("down", "up")[label])
        for row, label in zip(rows.tolist(), labels, strict=True)
    ]


def as_text(events: Stream, style: str) -> tuple[bytes, bytes]:
    """Give the header and the lines."""
    if style != "JSON Lines":
        header = ",".join([*events[0][0], "label"]) + "\n"
        lines = [",".join([*map(str, x.values()), y]) for x, y in events]
    else:
        header, lines = "", [json.dumps(x | {"label": y}) for x, y in events]
    return header.encode(), "\n".join([*lines, ""]).encode()


def bare_speed(name: str, events: Stream, count: int) -> float:
    """Time a loop whose events are dicts already: it reads, scores and writes nothing."""
    kind = getattr(streamdens, CLASSIFIERS[name])
    predict_and_learn(kind(), events)  # Compiles, for the command as well.
    started = time.perf_counter()
    predict_and_learn(kind(), itertools.islice(itertools.cycle(events), count))
    return count / (time.perf_counter() - started)


def piped(name: str, style: str, events: Stream, count: int) -> tuple[float, list[float]]:
    """Give the command's speed, and its resident memory in MiB after each block."""
    header, lines = as_text(events, style)
    command = [sys.executable, "-m", "streamdens", "classify", "-", "--target", "label"]
    command += ["--model", name, "--json"]
    memory = []
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        assert process.stdin is not None
        process.stdin.write(header)
        for _ in range(count // BLOCK):
            process.stdin.write(lines)
            memory.append(psutil.Process(process.pid).memory_info().rss / 2**20)
        summary = json.loads(process.communicate()[0])
    assert summary["events"] == count
    return summary["events_per_second"], memory


def run(settings: Settings) -> Tables:
    events, rows = make_block(), []
    for name, style, full_count in CASES:
        count = 10 * BLOCK if settings.quick else full_count
        bare = bare_speed(name, events, count)
        speed, memory = piped(name, style, events, count)
        speeds = f"{round(bare, -3):,.0f}", f"{round(speed, -3):,.0f}", f"{speed / bare:.2f}×"
        sizes = f"{memory[len(memory) // 10]:.1f}", f"{memory[-1]:.1f}"
        rows.append([f"`{name}`", style, f"{count:,}", *speeds, *sizes])
    header = ["Model", "Input", "Events", "Loop, events/s", "Command, events/s", "Speed"]
    return {"pipe": table([*header, "MiB at a tenth", "MiB at the end"], rows, 2)}
