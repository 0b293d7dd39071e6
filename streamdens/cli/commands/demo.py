"""`streamdens demo`."""

import contextlib
import os
import subprocess
import sys
import time
from collections.abc import Callable, Hashable, Iterator, Sequence
from pathlib import Path
from typing import Any

from streamdens.cli import summary, terminal
from streamdens.cli.models import CLASSIFIERS, Recipe
from streamdens.cli.options import AsJson, Listen, TokenFile
from streamdens.cli.running import Outcome, driver, follow
from streamdens.evaluation.scores import ClassScores
from streamdens.evaluation.trials import Trial

Examples = Sequence[tuple[dict[str, float], Hashable]]


def demo(listen: Listen = None, token_file: TokenFile = None, as_json: AsJson = False) -> None:
    """Compare the classifiers on river's data or, with --listen, monitor a made-up fleet."""
    if listen or token_file:
        _serve(listen, token_file).report(as_json)
    slowest_to_compile, *others = CLASSIFIERS
    with _warming_up_elsewhere(others):
        stream = _stream()
        if not as_json:
            terminal.stdout.print(
                f"river's ImageSegments: {len(stream):,} events, {len(stream[0][0])} unscaled "
                f"features, {len({y for _, y in stream})} classes.\n"
                "Each event is predicted, then learnt.\n"
            )
        _warm_up([slowest_to_compile], stream)
    _warm_up(others, stream)
    results = {name: _evaluate(name, stream) for name in CLASSIFIERS}
    if as_json:
        summary.show(terminal.stdout, results, (), as_json)
        return
    shown = {name: dict(summary.lines_of(results[name])[1:]) for name in results}
    rows = [[name, *texts.values()] for name, texts in shown.items()]
    terminal.print_table(terminal.stdout, rows, header=["model", *shown[rows[0][0]]])
    terminal.stdout.print("\nOn your own events: streamdens classify FILE --target COLUMN")


def _serve(listen: str | None, token_file: Path | None) -> Outcome:
    from streamdens import Monitor, PerKey
    from streamdens.run import Monitoring, Runner
    from streamdens.service.demo import Fleet

    job, fleet = Monitoring(), Fleet()
    with driver(listen, token_file) as drive:
        runner = Runner(job, PerKey(Monitor(), "host"), time="at")

        def drive_and_feed(runner: Runner, on_pause: Callable[[], None]) -> dict[str, Any]:
            def feed() -> None:
                runner.feed_all(fleet.news())
                on_pause()

            return drive(runner, feed)

        return follow(runner, job, drive_and_feed, has_stdout=False)


def _stream() -> Examples:
    from river import datasets

    return list(datasets.ImageSegments())


def _warm_up(names: Sequence[str], stream: Examples) -> None:
    """Compile the models, or load their machine code, so that this is not timed."""
    for name in names:
        _test_then_train(Recipe(CLASSIFIERS, name, {}).build(), stream)


@contextlib.contextmanager
def _warming_up_elsewhere(names: Sequence[str]) -> Iterator[None]:
    """Let a second core fill the cache meanwhile. If that fails, it only costs time."""
    if (os.cpu_count() or 1) < 2:
        yield
        return
    program = f"from {__name__} import _stream, _warm_up; _warm_up({names!r}, _stream())"
    command = [sys.executable, "-P", "-c", program]
    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as process:
        try:
            yield
            process.wait()
        finally:
            process.kill()


def _evaluate(name: str, stream: Examples) -> dict[str, Any]:
    model = Recipe(CLASSIFIERS, name, {}).build()
    started = time.perf_counter()
    scores = _test_then_train(model, stream)
    speed = len(stream) / (time.perf_counter() - started)
    return {
        "events": len(stream),
        **scores,
        "events_per_second": speed,
        "model_bytes": model.nbytes,
    }


def _test_then_train(model: Any, stream: Examples) -> dict[str, Any]:
    scores = ClassScores({})
    trial = Trial(model, scores)
    for x, y in stream:
        trial.take(x, y, 1.0, None)
    results = scores.results()
    return {key: results[key] for key in ("accuracy", "log_loss", "no_change_accuracy")}
