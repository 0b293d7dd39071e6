"""`streamdens info`."""

from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Any

from typer import Argument

from streamdens import inspection
from streamdens.cli import summary, terminal
from streamdens.cli.models import QUANTILE_DENSITIES, arguments_of
from streamdens.cli.options import AsJson
from streamdens.io.positions import in_words, to_notes

LISTED = 30


def info(
    file: Annotated[Path, Argument(metavar="FILE", help="A saved model or a state file.")],
    as_json: AsJson = False,
) -> None:
    """Describe a saved model, and how far it has read."""
    from streamdens.run.state import load_state

    state = load_state(file)
    figures, lines = _describe(state.model)
    more = {"model_bytes": state.model.nbytes, "held": sum(map(bool, state.held))}
    roles = {role.replace("_", " "): name for role, name in state.roles.items() if name}
    size, *held = summary.lines_of(more)
    lines += [size, *(("read up to", in_words(*item)) for item in state.positions.items()), *held]
    lines += [_listing(role, name if role == "ignore" else [name]) for role, name in roles.items()]
    positions = to_notes(state.positions)["positions"]
    figures |= {"model_bytes": more["model_bytes"], "positions": positions, "held": more["held"]}
    summary.show(terminal.stdout, figures | {"roles": state.roles}, lines, as_json)


def _describe(model: Any) -> tuple[dict[str, Any], list[summary.Line]]:
    """Give a model's figures for JSON, and its lines for a person."""
    from streamdens.run.summary import key_figures, quantiles

    kind, arguments = type(inspection.innermost(model)).__name__, arguments_of(model)
    features = {
        str(name): "category" if is_nominal else "number"
        for name, is_nominal in inspection.is_nominal(model).items()
    }
    figures = {"model": kind, "arguments": arguments, "events": model.n_events}
    figures["features"] = features
    lines = [
        ("model", kind),
        _listing("arguments", (f"{name}={arguments[name]}" for name in arguments)),
        ("events learnt", f"{model.n_events:,}"),
        _listing("features", (f"{name} ({features[name]})" for name in features)),
    ]
    keyed, late = (inspection.wrapper(model, name) for name in ("PerKey", "LateLabels"))
    if keyed:
        figures |= {"by": keyed.key, **key_figures(model)}
        lines.append(_listing("one model for each", map(str, inspection.key_columns(model))))
        lines += summary.lines_of(key_figures(model))
    if kind == "Monitor":
        figures["incidents"], listed = _incidents(keyed.items() if keyed else [(None, model)])
        lines += [("open incidents", f"{len(listed):,}"), *listed[:LISTED]]
    if late:
        figures |= (join := {"wait": late.wait, "default": late.default, **model.counts})
        lines += [(name, str(value)) for name, value in join.items()]
        model = model.model if late is model else model
    if hasattr(inspection.innermost(model), "class_counts"):
        counts = {str(label): count for label, count in inspection.class_counts(model).items()}
        figures["classes"] = counts
        lines.append(_listing("classes", (f"{y} ({counts[y]:,.10g})" for y in counts)))
    if kind in QUANTILE_DENSITIES.values() and list(features.values()) == ["number"]:
        figures["quantiles"] = quantiles(model)
        lines += summary.quantile_lines(model)
    return figures, lines


def _incidents(monitors: Iterable[Any]) -> tuple[list[dict[str, Any]], list[summary.Line]]:
    from streamdens.run.jobs.monitoring import cells_of

    figures, lines = [], []
    for key, monitor in monitors:
        for incident in monitor.incidents:
            cells = cells_of(incident, lambda t: t.isoformat() if hasattr(t, "isoformat") else t)
            figures.append(cells if key is None else {"key": key, **cells})
            lines.append(("incident", f"{'' if key is None else f'{key}: '}{incident}"))
    return figures, lines


def _listing(title: str, items: Iterable[str]) -> summary.Line:
    listed = list(items)
    more = f" and {len(listed) - LISTED} more" if len(listed) > LISTED else ""
    return title, (", ".join(listed[:LISTED]) or "none") + more
