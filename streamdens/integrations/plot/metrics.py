"""A picture of how a model does as it learns."""

from __future__ import annotations

from collections.abc import Hashable, Iterable
from typing import Any

from matplotlib.axes import Axes

from streamdens.events import arguments
from streamdens.integrations.plot.axes import labelled


def running_metric(
    model: Any,
    stream: Iterable[tuple[dict[Hashable, Any], Any]],
    metric: Any,
    ax: Axes | None = None,
    *,
    step: int = 100,
    **style: Any,
) -> Axes:
    """Test and then teach a model on each `(x, y)` of a stream, and draw a river metric as it goes.

    Wrap the metric in river's `utils.Rolling` to follow the recent events alone. `step` is the
    number of events between points of the curve, and `style` goes to Matplotlib's `plot`.
    """
    from river import evaluate  # slow to import, and no other picture needs it

    events, values = [], []
    for report in evaluate.iter_progressive_val_score(
        stream, model, metric, step=arguments.count("step", step)
    ):
        events.append(report["Step"])
        values.append(metric.get())
    ax = labelled(ax, "events", type(getattr(metric, "obj", metric)).__name__)
    ax.plot(events, values, **style)
    return ax
