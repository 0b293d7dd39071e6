"""The picture of a forecast."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter

from streamdens.events import arguments
from streamdens.forecasters.forecaster import AdaptiveForecaster
from streamdens.integrations.plot.axes import labelled

_PAST = 3  # horizons


def fan(
    model: AdaptiveForecaster,
    horizon: int,
    ax: Axes | None = None,
    *,
    xs: Sequence[dict[Hashable, Any]] | None = None,
    coverages: Sequence[float] = (0.5, 0.9),
    past: int | None = None,
    **style: Any,
) -> Axes:
    """Draw a forecaster's latest values, and then its mean with a band for each coverage.

    `past` is how many steps are shown before the forecast: three horizons by default. Those are as
    the model remembers them, without any effects of features. `style` goes to Matplotlib's `plot`.
    """
    if not isinstance(model, AdaptiveForecaster):
        raise TypeError(f"a {type(model).__name__} is no forecaster of streamdens")
    answers = model.forecast_proba(arguments.count("horizon", horizon), xs)
    if not answers[0]:
        raise ValueError("the model has learnt nothing yet")
    count = _PAST * horizon if past is None else arguments.count("past", past, low=0)
    before, values = model._past(count)
    after: Any = model.forecast_times(horizon)
    if (first := after[0]) is None:
        before, after = np.arange(1 - len(values), 1), np.arange(1, horizon + 1)
    ax = labelled(ax, "time" if first else "steps ahead", "value")
    ax.plot(before, values, color="0.2", linewidth=1, label="seen")
    means = [answer.mean for answer in answers]
    marker = "o" if horizon == 1 else ""
    (line,) = ax.plot(after, means, **{"label": "forecast", "marker": marker, **style})
    for rank, coverage in enumerate(sorted(coverages, reverse=True), 1):
        lows, highs = np.transpose([answer.interval(coverage) for answer in answers])
        look: dict[str, Any] = {"color": line.get_color(), "alpha": min(0.16 * rank, 0.5)}
        label = f"{100 * coverage:g}% interval"
        ax.fill_between(after, lows, highs, label=label, linewidth=0, **look)
    if first:
        ax.xaxis.set_major_locator(locator := AutoDateLocator(first.tzinfo))
        ax.xaxis.set_major_formatter(ConciseDateFormatter(locator, first.tzinfo))
    ax.legend()
    return ax
