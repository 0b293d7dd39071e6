"""The picture of a forecast."""

from __future__ import annotations

import datetime as dt
import itertools
from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter

from streamdens.compiled.fields import Ints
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
    seen = np.isfinite(np.r_[np.nan, values, np.nan])
    alone = seen[1:-1] & ~seen[:-2] & ~seen[2:]  # a line does not show these
    dots: dict[str, Any] = {"marker": ".", "markevery": alone.tolist()} if alone.any() else {}
    ax.plot(before, values, color="0.2", linewidth=1, label="seen", **dots)
    means = [answer.mean for answer in answers]
    runs = _runs(after, model.step)
    marker = "o" if min(map(len, runs)) == 1 else ""
    # A NaN after each run breaks the line.
    breaks = [run[0] for run in runs[1:]]
    places = np.insert(np.arange(horizon), breaks, breaks).tolist()
    (line,) = ax.plot(
        [after[i] for i in places],
        np.insert(means, breaks, np.nan),
        **{"label": "forecast", "marker": marker, **style},
    )
    for rank, coverage in enumerate(sorted(coverages, reverse=True), 1):
        lows, highs = np.transpose([answer.interval(coverage) for answer in answers])
        look: dict[str, Any] = {"color": line.get_color(), "alpha": min(0.16 * rank, 0.5)}
        label = f"{100 * coverage:g}% interval"
        for run in runs:
            at = [after[i] for i in run]
            if len(run) == 1:
                ax.vlines(at, lows[run], highs[run], label=label, linewidth=8, **look)
            else:
                ax.fill_between(at, lows[run], highs[run], label=label, linewidth=0, **look)
            label = "_nolegend_"
    if first:
        ax.xaxis.set_major_locator(locator := AutoDateLocator(first.tzinfo))
        ax.xaxis.set_major_formatter(ConciseDateFormatter(locator, first.tzinfo))
    ax.legend()
    return ax


def _runs(times: Sequence[Any], step: dt.timedelta | None) -> list[Ints]:
    """Split the steps where closed ones lie between them, as a weekend does."""
    waits = [b - a for a, b in itertools.pairwise(times)] if step else []
    starts = [i for i, wait in enumerate(waits, 1) if step and wait > 1.5 * step]
    return np.split(np.arange(len(times)), starts)
