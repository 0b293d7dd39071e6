"""The figure of accuracy against time and memory."""

from __future__ import annotations

from collections.abc import Container

from matplotlib.figure import Figure

from benchmarks.report import size


def draw(
    points: dict[str, tuple[float, float, float]], ours: Container[str], baseline: float, n: int
) -> Figure:
    """Draw each model's accuracy, µs and bytes, which are means over `n` streams."""
    figure = Figure(figsize=(10, 4.2), dpi=110, layout="constrained")
    by_time, by_memory = figure.subplots(1, 2, sharey=True)
    for name, (accuracy, *costs) in points.items():
        color = "#0b6bb5" if name in ours else "#767676"
        for ax, cost in zip((by_time, by_memory), costs, strict=True):
            ax.scatter(cost, accuracy, s=55, color=color, marker="o" if name in ours else "s")
            ax.annotate(
                name, (cost, accuracy), (7, 0), textcoords="offset points", color=color, va="center"
            )
    for ax in by_time, by_memory:
        ax.axhline(baseline, color="#b0b0b0", linestyle=":")
        ax.set_xscale("log")
        ax.margins(x=0.22, y=0.08)
        ax.grid(alpha=0.2)
        ax.spines[["top", "right"]].set_visible(False)
    place = by_time.get_yaxis_transform()
    by_time.text(0.02, baseline + 0.5, "repeat the last label", color="#767676", transform=place)
    by_time.set(xlabel="µs to predict and learn an event", ylabel=f"accuracy over {n} streams, %")
    by_time.xaxis.set_major_formatter("{x:,.0f}")
    by_memory.set(xlabel="memory at the end of a stream")
    low, high = by_memory.get_xlim()
    marks = [m for unit in (2**10, 2**20) for m in (unit, 10 * unit, 100 * unit) if low < m < high]
    by_memory.set_xticks(marks, [size(mark).replace(".0", "") for mark in marks])
    by_memory.minorticks_off()
    by_time.minorticks_off()
    figure.suptitle("streamdens (blue) and river, at their defaults: up and to the left is better")
    return figure
