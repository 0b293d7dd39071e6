"""A density drawn with characters."""

import math
from itertools import pairwise
from typing import Any

from streamdens.cli.terminal import numbers_in_words

HEIGHT = 8
MAX_WIDTH = 64
# The share of the events that is left off each end, so that an outlier cannot flatten the rest.
TAIL = 0.005
_PROBES = 512
_BLOCKS = " ▁▂▃▄▅▆▇█"
_ASCII_BLOCKS = " ...:::##"


def chart_lines(density: Any, width: int, ascii_only: bool) -> list[str]:
    """Draw one bar for each of up to `width` equal intervals, as high as the mass in it."""
    levels = [TAIL + (1 - 2 * TAIL) * probe / _PROBES for probe in range(_PROBES + 1)]
    values = sorted(set(map(float, density.quantile(levels))))
    if len(values) == 1:
        return []
    edges = _edges(values, min(width, MAX_WIDTH))
    masses = [right - left for left, right in pairwise(map(float, density.cdf(edges)))]
    low, high, width = values[0], values[-1], len(masses)
    blocks = _ASCII_BLOCKS if ascii_only else _BLOCKS
    eighths = [round(8 * HEIGHT * mass / max(masses)) for mass in masses]
    bars = [
        "".join(blocks[min(max(height - 8 * row, 0), 8)] for height in eighths).rstrip()
        for row in reversed(range(HEIGHT))
    ]
    left, middle, right = numbers_in_words([low, low / 2 + high / 2, high])
    return [*bars, left + f" {middle} ".center(width - len(left) - len(right)) + right]


def _edges(values: list[float], width: int) -> list[float]:
    """Return the edges of bars from the first value to the last, with both of those inside.

    Where a bar takes in several rounded values, each takes as many, or they would look like teeth.
    """
    low, span = values[0], values[-1] - values[0]
    step = max(min(right - left for left, right in pairwise(values)), span / 1e6)
    steps = round(span / step) + 1
    if steps <= width:
        step, steps = span / (width - 1), width
    each = math.ceil(steps / width)
    edges = [low + (bar * each - 0.5) * step for bar in range(math.ceil(steps / each) + 1)]
    return [min(edges[0], math.nextafter(low, -math.inf)), *edges[1:]]
