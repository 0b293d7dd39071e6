"""A density drawn with characters."""

from itertools import pairwise
from typing import Any

from streamdens.cli.terminal import numbers_in_words

HEIGHT = 8
MAX_WIDTH = 64
# The share of the events that is left off each end, so that an outlier cannot flatten the rest.
TAIL = 0.005
_BLOCKS = " ▁▂▃▄▅▆▇█"
_ASCII_BLOCKS = " ...:::##"


def chart_lines(density: Any, width: int, ascii_only: bool) -> list[str]:
    """Draw one bar for each of `width` equal intervals, as high as the mass in it."""
    width = min(width, MAX_WIDTH)
    low, high = float(density.quantile(TAIL)), float(density.quantile(1 - TAIL))
    edges = [low + (high / width - low / width) * step for step in range(width + 1)]
    masses = [right - left for left, right in pairwise(float(density.cdf(e)) for e in edges)]
    if not max(masses) > 0:
        return []
    blocks = _ASCII_BLOCKS if ascii_only else _BLOCKS
    eighths = [round(8 * HEIGHT * mass / max(masses)) for mass in masses]
    bars = [
        "".join(blocks[min(max(height - 8 * row, 0), 8)] for height in eighths).rstrip()
        for row in reversed(range(HEIGHT))
    ]
    left, middle, right = numbers_in_words([low, low / 2 + high / 2, high])
    return [*bars, left + f" {middle} ".center(width - len(left) - len(right)) + right]
