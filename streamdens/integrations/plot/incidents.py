"""A picture of a series and its incidents."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter

from streamdens.anomaly.incidents import Incident


def series(
    values: Any,
    incidents: Iterable[Incident | None],
    ax: Axes | None = None,
    *,
    t: Any = None,
    expected: Iterable[tuple[float, float] | None] | None = None,
    **style: Any,
) -> Axes:
    """Draw one measurement, and shade each incident from its start to its last strange event.

    Parameters
    ----------
    values
        The measurement, with None or NaN for a gap.
    incidents
        What `Monitor.update` returned. Each incident is drawn once, as it last stood. It is
        labelled with its first cause.
    ax
        Where to draw.
    t
        The events' times, if the monitor was given them.
    expected
        For each value, the range that `Monitor.expected_one` gave before it, or None. They are
        drawn as a band. Without them, each incident shows the range that its peak was judged by.
    style
        Passed to Matplotlib's `plot`.
    """
    heights = np.asarray(values, float)
    ax = plt.subplots()[1] if ax is None else ax
    style = {"color": "0.3", "linewidth": 0.6, **style}
    places = np.arange(len(heights)) if t is None else t
    ax.plot(places, heights, **style)
    if expected is not None:
        low, high = (
            np.array([each or (np.nan, np.nan) for each in expected], float).reshape(-1, 2).T
        )
        ax.fill_between(places, low, high, color="C0", alpha=0.25, linewidth=0, label="expected")
    ax.set_xlabel("events" if t is None else "time")
    if isinstance(locator := ax.xaxis.get_major_locator(), AutoDateLocator):
        ax.xaxis.set_major_formatter(ConciseDateFormatter(locator, locator.tz))
    latest: dict[Any, Any] = {incident.start: incident for incident in incidents if incident}
    face, edge = to_rgba("C3", 0.2), to_rgba("C3", 0.6)
    for incident in latest.values():
        # The edge shows an incident of one event, which has no width.
        ax.axvspan(incident.start, incident.last, facecolor=face, edgecolor=edge)
        if expected is None and incident.expected and incident.value in heights:
            ends = [incident.start, incident.last]
            ax.fill_between(ends, *incident.expected, color="C0", alpha=0.25, label="expected")
        if incident.causes.keys() - {0}:  # a bare number has no name
            cause, place = str(next(iter(incident.causes))), ax.get_xaxis_transform()
            ax.text(incident.start, 1.01, cause, transform=place, color="C3", parse_math=False)
    return ax
