"""`streamdens demo`."""

import time
from collections.abc import Hashable, Sequence
from typing import Any

from streamdens.cli import terminal
from streamdens.cli.job import Figure
from streamdens.cli.models import CLASSIFIERS, Recipe
from streamdens.cli.options import AsJson
from streamdens.cli.outcome import cost_figures, print_figures, score_figures
from streamdens.evaluation.scores import ClassScores
from streamdens.evaluation.trials import Trial

Examples = Sequence[tuple[dict[str, float], Hashable]]
WARM_UP_EVENTS = 200


def demo(as_json: AsJson = False) -> None:
    """Compare the classifiers on a data set that comes with river."""
    from river import datasets

    stream = list(datasets.ImageSegments())
    if not as_json:
        terminal.stdout.print(
            f"river's ImageSegments: {len(stream):,} events, {len(stream[0][0])} unscaled features,"
            f" {len({y for _, y in stream})} classes.\nEach event is predicted, then learnt.\n"
        )
    results = {name: _evaluate(Recipe(CLASSIFIERS, name, {}), stream) for name in CLASSIFIERS}
    if as_json:
        values = {name: {key: value for key, value, _ in results[name]} for name in results}
        print_figures(terminal.stdout, [(name, values[name], None) for name in values], as_json)
        return
    shown = {name: dict(words for _, _, words in results[name] if words) for name in results}
    rows = [[name, *texts.values()] for name, texts in shown.items()]
    terminal.print_table(terminal.stdout, rows, header=["model", *shown[rows[0][0]]])
    terminal.stdout.print("\nOn your own events: streamdens classify FILE --target COLUMN")


def _evaluate(recipe: Recipe, stream: Examples) -> list[Figure]:
    _test_then_train(recipe.build(), stream[:WARM_UP_EVENTS])  # Compiling is not timed.
    model = recipe.build()
    started = time.perf_counter()
    scores = _test_then_train(model, stream)
    speed = len(stream) / (time.perf_counter() - started)
    return [
        ("events", len(stream), None),
        *score_figures(scores),
        *cost_figures(speed, model),
    ]


def _test_then_train(model: Any, stream: Examples) -> dict[str, Any]:
    scores = ClassScores({})
    trial = Trial(model, scores)
    for x, y in stream:
        trial.take(x, y, 1.0, None)
    results = scores.results()
    return {key: results[key] for key in ("accuracy", "log_loss", "no_change_accuracy")}
