"""What a run ends with, for a person or as JSON."""

import json
from dataclasses import dataclass
from typing import Any

from rich.console import Console

from streamdens.cli import terminal
from streamdens.cli.job import Figure

QUANTILES = (0.01, 0.05, 0.25, 0.5, 0.75, 0.95, 0.99)
_SCORES = {
    "accuracy": ("accuracy", ".2%"),
    "log_loss": ("log-loss", ".4f"),
    "no_change_accuracy": ("no-change accuracy", ".2%"),
}


def count_figure(name: str, count: int) -> Figure:
    """Make a figure that a person is told only if it is not 0."""
    return name, count, (name, f"{count:,}") if count else None


def score_figures(scores: dict[str, float | None]) -> list[Figure]:
    figures: list[Figure] = []
    for key, value in scores.items():
        title, style = _SCORES[key]
        text = "unknown: no labels" if value is None else format(value, style)
        figures.append((key, value, (title, text)))
    return figures


def cost_figures(speed: float, model: Any) -> list[Figure]:
    return [("events_per_second", speed, ("events/s", f"{speed:,.0f}")), size_figure(model)]


def size_figure(model: Any) -> Figure:
    return "model_bytes", model.nbytes, ("model size", terminal.size_in_words(model.nbytes))


def quantile_figures(density: Any) -> list[Figure]:
    values = {q: float(density.quantile(q)) if density.n_events else None for q in QUANTILES}
    known = {q: value for q, value in values.items() if value is not None}
    words = terminal.numbers_in_words(list(known.values()))
    rows = [(f"{q:.0%} quantile", text) for q, text in zip(known, words, strict=True)]
    return [("quantiles", values, None), *(("", None, row) for row in rows)]


def print_figures(console: Console, figures: list[Figure], as_json: bool) -> None:
    if as_json:
        text = json.dumps({key: value for key, value, _ in figures if key}, default=str)
        console.print(text, soft_wrap=True)
    else:
        terminal.print_table(console, [words for _, _, words in figures if words])


@dataclass(frozen=True)
class Outcome:
    model: Any
    figures: list[Figure]
    stdout_is_taken: bool
    exit_code: int

    @property
    def console(self) -> Console:
        return terminal.stderr if self.stdout_is_taken else terminal.stdout

    def print(self, as_json: bool) -> None:
        print_figures(self.console, self.figures, as_json)
