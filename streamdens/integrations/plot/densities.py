"""Pictures of densities and classifiers, over one feature or two."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgb
from matplotlib.patches import Patch

from streamdens import inspection
from streamdens.compiled.fields import Floats
from streamdens.events import arguments
from streamdens.events.frames import Frame
from streamdens.events.values import show
from streamdens.integrations.plot.axes import labelled

Limits = Sequence[float]
_ALONG, _ACROSS = 512, 160  # points on a curve, and on each side of a map


def density(
    model: Any,
    ax: Axes | None = None,
    *,
    features: Sequence[Hashable] | None = None,
    xlim: Limits | None = None,
    ylim: Limits | None = None,
    **style: Any,
) -> Axes:
    """Draw a density: a curve for one feature, filled contours for two.

    Parameters
    ----------
    model
        Any streamdens density.
    ax
        Where to draw.
    features
        One or two numeric features, if the model has more. The others are marginalised out.
    xlim, ylim
        The range of the first and the second feature. By default, that of nearly all the data.
    style
        Passed to Matplotlib's `plot` or `contourf`.
    """
    names = _choose(model, features, counts=(1, 2))
    if len(names) == 1:
        values = _along(model, names[0], xlim, _ALONG)
        ax = labelled(ax, names[0], "density")
        ax.plot(values, model.pdf(_frame(model, {names[0]: values})), **style)
        return _from_zero(ax)
    xs, ys, grid = _grid(model, names, xlim, ylim)
    heights = model.pdf(grid).reshape(len(ys), len(xs))
    ax = labelled(ax, *names)
    style = {"levels": 12, "cmap": "Blues", **style}
    ax.contourf(xs, ys, heights, **style)
    return ax


def class_densities(
    model: Any,
    feature: Hashable | None = None,
    ax: Axes | None = None,
    *,
    xlim: Limits | None = None,
) -> Axes:
    """Draw one feature's density within each class of a histogram, Parzen or kNN classifier."""
    if not hasattr(model, "logpdf") or not hasattr(model, "classes_"):
        raise TypeError(f"a {type(model).__name__} has no class densities")
    (name,) = _choose(model, None if feature is None else [feature], counts=(1,))
    values, ax = _along(model, name, xlim, _ALONG), labelled(ax, name, "density within the class")
    labels, colors = model.classes_, _colors(len(model.classes_))
    for label, color in zip(labels, colors, strict=True):
        heights = np.exp(model.logpdf(_frame(model, {name: values}), label))
        ax.plot(values, heights, color=color)
        ax.fill_between(values, heights, color=color, alpha=0.15, linewidth=0)
    _legend(ax, labels, colors)
    return _from_zero(ax)


def decision_regions(
    model: Any,
    ax: Axes | None = None,
    *,
    features: Sequence[Hashable] | None = None,
    xlim: Limits | None = None,
    ylim: Limits | None = None,
) -> Axes:
    """Colour the plane of two numeric features by the class predicted, paler where it is unsure.

    Any other features are taken to be missing. The arguments are those of `density`.
    """
    names = _choose(model, features, counts=(2,))
    xs, ys, grid = _grid(model, names, xlim, ylim)
    posteriors = model.predict_proba_many(grid).reshape(len(ys), len(xs), -1)
    colors = _colors(posteriors.shape[-1])
    chance = 1 / max(len(colors), 2)
    strength = 0.15 + 0.6 * (posteriors.max(axis=-1, keepdims=True) - chance) / (1 - chance)
    image = 1 - strength * (1 - colors[posteriors.argmax(axis=-1)])
    ax = labelled(ax, *names)
    ax.imshow(image, origin="lower", extent=(xs[0], xs[-1], ys[0], ys[-1]), aspect="auto")
    _legend(ax, model.classes_, colors)
    return ax


def _choose(
    model: Any, features: Sequence[Hashable] | None, counts: tuple[int, ...]
) -> list[Hashable]:
    is_nominal = inspection.is_nominal(model)
    if not model.n_events:
        raise ValueError("the model has learnt nothing yet")
    numeric = [name for name in model.features if not is_nominal[name]]
    names = numeric if features is None else list(features)
    if len(names) not in counts or not set(names) <= set(numeric):
        wanted = " or ".join(map(str, counts))
        raise ValueError(
            f"choose {wanted} of the numeric features {show(numeric)}, not {show(names)}"
        )
    return names


def _along(model: Any, name: Hashable, limits: Limits | None, n: int) -> Floats:
    if limits is not None:
        return np.linspace(*arguments.interval("xlim and ylim", limits), n)
    low, high = inspection.extent(model, name)
    margin = 0.08 * (high - low) or 1.0
    return np.linspace(low - margin, high + margin, n)


def _grid(
    model: Any, names: list[Hashable], xlim: Limits | None, ylim: Limits | None
) -> tuple[Floats, Floats, Frame]:
    xs, ys = _along(model, names[0], xlim, _ACROSS), _along(model, names[1], ylim, _ACROSS)
    columns = dict(zip(names, map(np.ravel, np.meshgrid(xs, ys)), strict=True))
    return xs, ys, _frame(model, columns)


def _frame(model: Any, columns: dict[Hashable, Floats]) -> Frame:
    """Return rows with these columns, in which all other features are missing."""
    gaps = np.full_like(next(iter(columns.values())), np.nan)
    return Frame.of_columns({name: columns.get(name, gaps) for name in model.features})


def _from_zero(ax: Axes) -> Axes:
    for line in ax.lines:  # unlike a fixed limit, this lets later curves rescale the axis
        line.sticky_edges.y[:] = [0]
    return ax


def _colors(n: int) -> Floats:
    if n <= 10:
        return np.array([to_rgb(f"C{k}") for k in range(n)])
    return plt.get_cmap("turbo")(np.linspace(0, 1, n))[:, :3]


def _legend(ax: Axes, labels: list[Any], colors: Floats) -> None:
    # Labels are set afterwards, or Matplotlib would hide "_a" and typeset "$a$".
    patches = [Patch(color=tuple(color)) for color in colors]
    legend = ax.legend(patches, ["class"] * len(labels), ncols=1 + len(labels) // 12)
    for text, label in zip(legend.get_texts(), labels, strict=True):
        text.set(text=str(label), parse_math=False)
