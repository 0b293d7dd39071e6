"""Pictures of a regressor."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from streamdens.events import arguments
from streamdens.integrations.plot.axes import labelled

_ALONG = 1024  # points on a curve


def prediction_band(
    model: Any,
    stream: Iterable[tuple[dict[Hashable, Any], float]],
    ax: Axes | None = None,
    *,
    coverage: float = 0.9,
    **style: Any,
) -> Axes:
    """Test and then teach a regressor on each `(x, y)` of a stream, and draw how it did.

    The line is the prediction, the band its interval, and the dots the targets. The band has a gap
    where the interval is infinite. `style` goes to Matplotlib's `plot`.
    """
    _check(model)
    first, rows = model.n_events + 1, []
    for x, y in stream:
        answer = model.predict_proba_one(x)
        rows.append((y, answer.mean if answer else np.nan, *answer.interval(coverage)))
        model.learn_one(x, y)
    targets, means, lows, highs = np.array(rows, float).reshape(-1, 4).T
    events, ax = first + np.arange(len(rows)), labelled(ax, "events", "target")
    (line,) = ax.plot(events, means, **{"label": "prediction", "linewidth": 1, **style})
    band: dict[str, Any] = {"color": line.get_color(), "alpha": 0.25, "linewidth": 0}
    ax.fill_between(events, lows, highs, label=f"{100 * coverage:g}% interval", **band)
    ax.plot(events, targets, ".", color="0.2", markersize=3, label="target")
    ax.legend()
    return ax


def conditional_density(
    model: Any,
    x: dict[Hashable, Any],
    ax: Axes | None = None,
    *,
    coverage: float = 0.9,
    xlim: Sequence[float] | None = None,
    **style: Any,
) -> Axes:
    """Draw a regressor's p(y | x) for one event, with its interval shaded and its mean dashed.

    `xlim` is the range of targets, and `style` goes to Matplotlib's `plot`.
    """
    _check(model)
    answer = model.predict_proba_one(x)
    start, stop = answer.quantile([0.005, 0.995])
    margin = 0.15 * (stop - start) or 1e-6 * abs(start) or 1.0
    limits = (start - margin, stop + margin) if xlim is None else arguments.interval("xlim", xlim)
    values, (low, high) = np.linspace(limits[0], limits[1], _ALONG), answer.interval(coverage)
    heights, ax = answer.pdf(values), labelled(ax, "target", "density")
    (line,) = ax.plot(values, heights, **style)
    inside, color = (low <= values) & (values <= high), line.get_color()
    shade = ax.fill_between(values, heights, where=inside, color=color, alpha=0.25, linewidth=0)
    shade.sticky_edges.y.append(0)
    ax.axvline(answer.mean, color=color, linestyle="--", linewidth=1)
    return ax


def _check(model: Any) -> None:
    if not hasattr(model, "predict_interval_many"):
        raise TypeError(f"a {type(model).__name__} is no regressor of streamdens")
