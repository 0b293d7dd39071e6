"""`streamdens info`."""

from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Any

from typer import Argument

from streamdens import inspection
from streamdens.cli import terminal
from streamdens.cli.job import Figure
from streamdens.cli.models import QUANTILE_DENSITIES, arguments_of
from streamdens.cli.options import AsJson
from streamdens.cli.outcome import (
    count_figure,
    key_figures,
    keyed_quantile_figures,
    print_figures,
    quantile_figures,
    size_figure,
)
from streamdens.cli.state import Checkpoint, load_state
from streamdens.io.positions import in_words, to_notes

LISTED = 30


def info(
    file: Annotated[Path, Argument(metavar="FILE", help="A saved model or a state file.")],
    as_json: AsJson = False,
) -> None:
    """Describe a saved model, and how far it has read."""
    state = load_state(file)
    print_figures(terminal.stdout, _model_figures(state.model) + _run_figures(state), as_json)


def _model_figures(model: Any) -> list[Figure]:
    kind, arguments = type(inspection.innermost(model)).__name__, arguments_of(model)
    features = {
        str(name): "category" if is_nominal else "number"
        for name, is_nominal in inspection.is_nominal(model).items()
    }
    figures: list[Figure] = [
        ("model", kind, ("model", kind)),
        _listing("arguments", arguments, (f"{name}={arguments[name]}" for name in arguments)),
        ("events", model.n_events, ("events learnt", f"{model.n_events:,}")),
        _listing("features", features, (f"{name} ({features[name]})" for name in features)),
    ]
    keyed, late = (inspection.wrapper(model, name) for name in ("PerKey", "LateLabels"))
    if keyed:
        figures += [("by", keyed.key, ("one model for each", str(keyed.key))), *key_figures(model)]
    if late:
        join = {"wait": late.wait, "default": late.default, **model.counts}
        figures += [(name, value, (name, str(value))) for name, value in join.items()]
        model = model.model if late is model else model
    if hasattr(inspection.innermost(model), "class_counts"):
        counts = {str(label): count for label, count in inspection.class_counts(model).items()}
        figures.append(_listing("classes", counts, (f"{y} ({counts[y]:,.10g})" for y in counts)))
    if kind in QUANTILE_DENSITIES.values() and list(features.values()) == ["number"]:
        figures += keyed_quantile_figures(keyed) if keyed else quantile_figures(model)
    return [*figures, size_figure(model)]


def _run_figures(state: Checkpoint) -> list[Figure]:
    figures: list[Figure] = [("positions", to_notes(state.positions)["positions"], None)]
    figures += [("", None, ("read up to", in_words(*item))) for item in state.positions.items()]
    return [*figures, count_figure("held", sum(map(bool, state.held)))]


def _listing(key: str, value: object, items: Iterable[str]) -> Figure:
    listed = list(items)
    more = f" and {len(listed) - LISTED} more" if len(listed) > LISTED else ""
    return key, value, (key, (", ".join(listed[:LISTED]) or "none") + more)
