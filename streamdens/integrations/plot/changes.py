"""The picture of a change that `DensityDrift` has reported."""

from __future__ import annotations

import textwrap
from collections import Counter
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis

if TYPE_CHECKING:
    from streamdens.anomaly.drift.changes import Change

_COLORS = {"before": "0.55", "after": "C3"}
_MOST_BARS, _BINS = 12, 20


def change(change: Change, ax: Axes | None = None) -> Axes:
    """Draw a feature before and after a change, one of a `DensityDrift`'s `changes`.

    Numbers get histograms, and categories and gaps get bars. A feature that no longer follows the
    others is drawn against the one that it has parted from.
    """
    ax = plt.subplots()[1] if ax is None else ax
    sides = {"before": change.before, "after": change.after}
    values = [*change.before, *change.after]
    ax.set_xlabel(str(change.feature), parse_math=False)
    if change.kind == "dependence":
        _scatter(ax, sides)
        ax.set_ylabel(str(change.partner), parse_math=False)
    elif None in values:
        _bars(ax, {k: ["missing" if v is None else "present" for v in sides[k]] for k in sides})
    elif isinstance(values[0], str) or len(set(values)) <= _MOST_BARS:
        _bars(ax, sides)
    else:
        _histograms(ax, sides)
    ax.set_title(textwrap.fill(str(change), 60), fontsize="medium", parse_math=False)
    ax.legend()
    return ax


def _histograms(ax: Axes, sides: dict[str, Any]) -> None:
    """The outer bins also hold any few values beyond them."""
    ends = [np.quantile(values, [0.01, 0.99], method="nearest") for values in sides.values()]
    edges = np.histogram_bin_edges(ends, _BINS)
    for side, values in sides.items():
        shares = np.histogram(np.clip(values, edges[0], edges[-1]), edges)[0] / len(values)
        ax.stairs(shares, edges, fill=True, alpha=0.55, color=_COLORS[side], label=side)
    ax.set_ylabel("share of values")


def _bars(ax: Axes, sides: dict[str, Any]) -> None:
    """Of many categories, those whose share has moved most are drawn."""
    was, now = (
        Counter({value: n / len(values) for value, n in Counter(values).items()})
        for values in sides.values()
    )
    shown = sorted(sorted(was | now, key=lambda v: -abs(now[v] - was[v]))[:_MOST_BARS])
    for side, shares, offset in ("before", was, -0.2), ("after", now, 0.2):
        heights = [shares[value] for value in shown]
        ax.bar(np.arange(len(shown)) + offset, heights, 0.4, color=_COLORS[side], label=side)
    _name_ticks(ax.xaxis, shown)
    ax.set_ylabel("share of values")


def _scatter(ax: Axes, sides: dict[str, Any]) -> None:
    pairs, jitter = [*sides["before"], *sides["after"]], np.random.default_rng(0)
    coordinates = []
    for k, axis in enumerate([ax.xaxis, ax.yaxis]):
        values = np.array([pair[k] for pair in pairs])
        if values.dtype.kind == "U":
            names, places = np.unique(values, return_inverse=True)
            values = places + jitter.uniform(-0.2, 0.2, len(places))
            _name_ticks(axis, names.tolist())
        coordinates.append(np.split(values, [len(sides["before"])]))
    for side, xs, ys in zip(sides, *coordinates, strict=True):
        ax.scatter(xs, ys, 12, color=_COLORS[side], label=side)


def _name_ticks(axis: Axis, values: Sequence[Any]) -> None:
    labels = [value if isinstance(value, str) else f"{value:.12g}" for value in values]
    axis.set_ticks(range(len(values)), labels, parse_math=False)
