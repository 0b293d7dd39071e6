"""Where a picture is drawn."""

from __future__ import annotations

from collections.abc import Hashable

import matplotlib.pyplot as plt
from matplotlib.axes import Axes


def labelled(ax: Axes | None, xlabel: Hashable, ylabel: Hashable) -> Axes:
    """Label the given axes, or new ones. A name is shown as it is, not typeset."""
    ax = plt.subplots()[1] if ax is None else ax
    ax.set_xlabel(str(xlabel), parse_math=False)
    ax.set_ylabel(str(ylabel), parse_math=False)
    return ax
