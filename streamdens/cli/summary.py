"""A summary's figures, for a person or as JSON."""

import json
from collections.abc import Iterable, Mapping
from typing import Any

from rich.console import Console

from streamdens import inspection
from streamdens.cli import terminal

KEYS_SHOWN = 30
# A figure's title and format, where its key and its type do not give them.
_STYLES = {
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
    "no_change_rmse": ("no-change RMSE", ".5g"),
    "no_change_mae": ("no-change MAE", ".5g"),
    "naive_mae": ("last-value MAE", ".5g"),
    "events_per_second": ("events/s", ",.0f"),
    "over_key_limit": ("events left out by --key-limit", ","),
}
_SHOWN_IF_ANY = {"rejected", "unanswered", "unlabelled", "repeated", "missing", "dropped", "held"}

Line = tuple[str, str]


def lines_of(figures: Mapping[str, Any]) -> list[Line]:
    """Give a title and a text for each figure that is a single number."""
    lines = []
    for key, value in figures.items():
        if key == "model_bytes":
            lines.append(("model size", terminal.size_in_words(value)))
        elif isinstance(value, int | float | None) and (value or key not in _SHOWN_IF_ANY):
            usual = key.replace("_", " "), "," if isinstance(value, int) else ".5g"
            title, style = _STYLES.get(key, usual)
            lines.append((title, "unknown" if value is None else format(value, style)))
    return lines


def quantile_lines(model: Any) -> list[Line]:
    """Give a density's quantiles, or those of the keys with the most events."""
    from streamdens.run.summary import QUANTILES, key_name, quantiles

    def texts(density: Any) -> list[str]:
        return terminal.numbers_in_words([*quantiles(density).values()] * bool(density.n_events))

    if not (keyed := inspection.wrapper(model, "PerKey")):
        return list(zip((f"{q:.0%} quantile" for q in QUANTILES), texts(model), strict=False))
    busiest = sorted(keyed, key=lambda key: (-keyed[key].n_events, str(key)))[:KEYS_SHOWN]
    lines = [(f"  {key_name(key)}", "  ".join(texts(keyed[key]))) for key in busiest]
    return [("quantiles", "  ".join(f"{q:.0%}" for q in QUANTILES)), *lines]


def show(
    console: Console, figures: Mapping[str, Any], lines: Iterable[Line], as_json: bool
) -> None:
    if as_json:
        console.print(json.dumps(figures, default=str), soft_wrap=True)
    else:
        terminal.print_table(console, lines)
