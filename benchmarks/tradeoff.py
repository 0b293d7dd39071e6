"""The figure of accuracy against time and memory."""

from __future__ import annotations

from collections.abc import Container

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.transforms import Bbox

from benchmarks.report import size

BLUE, GREY = "#0b6bb5", "#767676"
# Where a name may stand beside its mark, best first: an offset in points, and the alignment.
PLACES = [
    ((7, 0), "left", "center"),
    ((-7, 0), "right", "center"),
    ((0, 9), "center", "bottom"),
    ((0, -7), "center", "top"),
    ((-4, 6), "right", "bottom"),
]


def name_marks(ax: Axes, marks: dict[str, tuple[float, float]], ours: Container[str]) -> None:
    """Write each name in the first place where it covers no mark and no other name."""
    centers = ax.transData.transform(list(marks.values()))
    taken = [Bbox([center, center]).padded(6) for center in centers]
    for name, mark in marks.items():
        text = ax.annotate(name, mark, PLACES[0][0], textcoords="offset points")
        text.set(color=BLUE if name in ours else GREY, in_layout=False)
        for offset, horizontal, vertical in PLACES:
            text.set(position=offset, ha=horizontal, va=vertical)
            if not text.get_window_extent().count_overlaps(taken):
                break
        taken.append(text.get_window_extent())


def draw(
    points: dict[str, tuple[float, float, float]], ours: Container[str], baseline: float, n: int
) -> Figure:
    """Draw each model's accuracy, µs and bytes, which are means over `n` streams."""
    figure = Figure(figsize=(10, 4.2), dpi=110, layout="constrained")
    by_time, by_memory = figure.subplots(1, 2, sharey=True)
    for name, (accuracy, *costs) in points.items():
        color, marker = (BLUE, "o") if name in ours else (GREY, "s")
        for ax, cost in zip((by_time, by_memory), costs, strict=True):
            ax.scatter(cost, accuracy, s=55, color=color, marker=marker)
    for ax in by_time, by_memory:
        ax.axhline(baseline, color="#b0b0b0", linestyle=":")
        ax.set_xscale("log")
        ax.margins(x=0.22, y=0.08)
        ax.grid(alpha=0.2)
        ax.spines[["top", "right"]].set_visible(False)
    place = by_time.get_yaxis_transform()
    by_time.text(0.02, baseline + 0.5, "repeat the last label", color=GREY, transform=place)
    by_time.set(xlabel="µs to predict and learn an event", ylabel=f"accuracy over {n} streams, %")
    by_time.xaxis.set_major_formatter("{x:,.0f}")
    by_memory.set(xlabel="memory at the end of a stream")
    low, high = by_memory.get_xlim()
    marks = [m for unit in (2**10, 2**20) for m in (unit, 10 * unit, 100 * unit) if low < m < high]
    by_memory.set_xticks(marks, [size(mark).replace(".0", "") for mark in marks])
    by_memory.minorticks_off()
    by_time.minorticks_off()
    figure.suptitle("streamdens (blue) and river, at their defaults: up and to the left is better")
    figure.draw_without_rendering()
    name_marks(by_time, {name: (time, score) for name, (score, time, _) in points.items()}, ours)
    name_marks(by_memory, {name: (held, score) for name, (score, _, held) in points.items()}, ours)
    return figure
