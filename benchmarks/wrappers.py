"""Late labels and many keys: accuracy, time and memory."""

from __future__ import annotations

import gc
import tempfile
import time
from collections import defaultdict
from collections.abc import Sequence
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from typing import Any

import numpy as np
import psutil
from sklearn.metrics import average_precision_score

import streamdens as sd
from benchmarks.report import Tables, figure, size, table
from benchmarks.settings import Settings, Stream
from benchmarks.timing import predict_and_learn, race

DELAY, BATCH = 100, 1000


def joined(stream: Stream, delays: Sequence[int | None], **arguments: Any) -> list[Any]:
    """Return the answers when each label comes so many events late, or never for None."""
    late, due, answers = sd.LateLabels(sd.AdaptiveClassifier(), **arguments), defaultdict(list), []
    for i, ((x, _), delay) in enumerate(zip(stream, delays, strict=True)):
        answers.append(late.answer_one(i, x))
        if delay is not None:
            due[i + delay].append(i)
        for earlier in due.pop(i, ()):
            late.label_one(earlier, stream[earlier][1])
    return answers


def bare(stream: Stream, delay: int, **arguments: Any) -> list[Any]:
    model, answers = sd.AdaptiveClassifier(**arguments), []
    for i, (x, _) in enumerate(stream):
        answers.append(model.predict_proba_one(x))
        if i >= delay:
            model.learn_one(*stream[i - delay])
    return answers


def accuracies(stream: Stream) -> list[float]:
    n = len(stream)
    runs = [
        bare(stream, DELAY),
        bare(stream, DELAY, label_delay=DELAY),
        joined(stream, [DELAY] * n),
        joined(stream, np.random.default_rng(0).integers(2 * DELAY + 1, size=n).tolist()),
    ]
    guesses = [[max(p, key=p.get, default=None) for p in answers] for answers in runs]
    return [
        100 * np.mean([g == y for g, (_, y) in zip(run, stream, strict=True)]) for run in guesses
    ]


def rare(stream: Stream) -> list[str]:
    stream = [(x, bool(int(y))) for x, y in stream]
    truth, n = [y for _, y in stream], len(stream)
    runs = [
        joined(stream, [300] * n),
        joined(stream, [300 if y else None for y in truth], wait=600, default=False),
        joined(stream, [BATCH - 1 - i % BATCH for i in range(n)]),
    ]
    risks = [[answer.get(True, 0.0) for answer in answers] for answers in runs]
    precisions = [average_precision_score(truth[:-600], run[:-600]) for run in risks[:2]]
    shares = np.mean(risks[2][BATCH:]), np.mean(truth[BATCH:])
    return [*(f"{value:.2f}" for value in precisions), *(f"{share:.1%}" for share in shares)]


def speeds(stream: Stream, repeats: int) -> list[list[str]]:
    keyed, n = [(x | {"key": "one"}, y) for x, y in stream], len(stream)

    def through_join(delay: int) -> None:
        late = sd.LateLabels(sd.AdaptiveClassifier())
        for i, (x, _) in enumerate(stream):
            late.answer_one(i, x)
            if i >= delay:
                late.label_one(i - delay, stream[i - delay][1])

    def alone(delay: int) -> None:
        model = sd.AdaptiveClassifier()
        for i, (x, _) in enumerate(stream):
            model.predict_proba_one(x)
            if i >= delay:
                model.learn_one(*stream[i - delay])

    races = {
        "`LateLabels`, labels at once": (lambda: through_join(0), lambda: alone(0)),
        f"`LateLabels`, labels {DELAY} late": (lambda: through_join(DELAY), lambda: alone(DELAY)),
        "`PerKey`": (
            lambda: predict_and_learn(sd.PerKey(sd.AdaptiveClassifier(), "key"), keyed),
            lambda: predict_and_learn(sd.AdaptiveClassifier(), stream),
        ),
    }
    times = {name: race(*jobs, repeats=repeats) for name, jobs in races.items()}
    return [
        [name, figure(1e6 * ours / n), figure(1e6 * own / n), f"{ours / own - 1:+.0%}"]
        for name, (ours, own) in times.items()
    ]


def many_keys(keys: int) -> list[str]:
    """Run in a process of its own, so that its memory is all that of the keys."""
    rng, model = np.random.default_rng(0), sd.PerKey(sd.AdaptiveClassifier(), "key", keys)
    started = time.perf_counter()
    for _ in range(20):
        rows = rng.normal(size=(keys, 8)).tolist()
        predict_and_learn(
            model, ((dict(enumerate(r), key=k), r[0] > 0) for k, r in enumerate(rows))
        )
    each = (time.perf_counter() - started) / keys / 20
    gc.collect()
    memory = psutil.Process().memory_info().rss
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "model")
        saving, loading = race(lambda: model.save(path), lambda: sd.load(path), repeats=1)
        sizes = size(memory), size(path.stat().st_size)
    return [f"{keys:,}", figure(1e6 * each), *sizes, f"{saving:.1f} s", f"{loading:.1f} s"]


def run(settings: Settings) -> Tables:
    streams = settings.labelled_streams()
    rows = {name: accuracies(streams[name]) for name in settings.late or streams}
    rows["**Mean**"] = np.mean(list(rows.values()), axis=0).tolist()
    with ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as pool:
        keys = list(pool.map(many_keys, [settings.size(1000), settings.size(10_000)]))
    timed = streams.get("elec2") or max(streams.values(), key=len)
    return {
        "joined-accuracy": table(
            [
                "Stream",
                "100 late, bare",
                "The same, with `label_delay`",
                "100 late, `LateLabels`",
                "0 to 200 late, `LateLabels`",
            ],
            [[name, *(f"{value:.1f}" for value in row)] for name, row in rows.items()],
        ),
        "joined-rare": table(
            [
                "Data",
                "Average precision, all labels 300 late",
                "The same, positives only, `wait=600`",
                "Mean risk, labels in batches of 1,000",
                "True share",
            ],
            [[name, *rare(stream)] for name, stream in settings.anomaly_streams().items()],
        ),
        "wrapper-speed": table(
            ["Wrapper", "µs", "Bare µs", "Cost"], speeds(timed, settings.repeats)
        ),
        "keys": table(
            ["Keys of 20 events", "µs an event", "Whole process", "File", "Saving", "Loading"], keys
        ),
    }
