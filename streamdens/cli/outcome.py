"""What a run ends with, for a person or as JSON."""

import json
from dataclasses import dataclass
from typing import Any

from rich.console import Console

from streamdens import inspection
from streamdens.cli import terminal
from streamdens.cli.job import Figure

QUANTILES = (0.01, 0.05, 0.25, 0.5, 0.75, 0.95, 0.99)
KEYS_SHOWN = 30
_SCORES = {
    "accuracy": ("accuracy", ".2%"),
    "log_loss": ("log-loss", ".4f"),
    "no_change_accuracy": ("no-change accuracy", ".2%"),
    "majority_accuracy": ("majority accuracy", ".2%"),
    "average_precision": ("average precision", ".4f"),
    "roc_auc": ("ROC AUC", ".4f"),
    "precision": ("precision", ".2%"),
    "recall": ("recall", ".2%"),
    "rmse": ("RMSE", ".5g"),
    "mae": ("MAE", ".5g"),
    "coverage": ("coverage", ".2%"),
    "interval_width": ("interval width", ".5g"),
    "no_change_rmse": ("no-change RMSE", ".5g"),
    "no_change_mae": ("no-change MAE", ".5g"),
}


def count_figure(name: str, count: int) -> Figure:
    """Make a figure that a person is told only if it is not 0."""
    return name, count, (name, f"{count:,}") if count else None


def score_figures(scores: dict[str, Any]) -> list[Figure]:
    figures: list[Figure] = []
    for key, value in scores.items():
        if key not in _SCORES:
            figures.append(count_figure(key, value))
            continue
        title, style = _SCORES[key]
        figures.append((key, value, (title, "unknown" if value is None else format(value, style))))
    return figures


def key_figures(model: Any) -> list[Figure]:
    if not (keyed := inspection.wrapper(model, "PerKey")):
        return []
    return [
        ("keys", len(keyed), ("keys", f"{len(keyed):,}")),
        count_figure("dropped", keyed.dropped),
    ]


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


def keyed_quantile_figures(densities: Any) -> list[Figure]:
    """Give every key's quantiles in JSON, and a person those of the keys with the most events."""
    by_key = {key: quantile_figures(density) for key, density in densities.items()}
    figures: list[Figure] = [("quantiles", {str(key): by_key[key][0][1] for key in by_key}, None)]
    figures.append(("", None, ("quantiles", "  ".join(f"{q:.0%}" for q in QUANTILES))))
    for key in sorted(by_key, key=lambda key: (-densities[key].n_events, str(key)))[:KEYS_SHOWN]:
        texts = [words[1] for _, _, words in by_key[key] if words]
        figures.append(("", None, (f"  {key}", "  ".join(texts))))
    return figures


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
