"""The views of a series: each is the mean of one signal over the last few events."""

from __future__ import annotations

from streamdens.compiled.layout import Layout

# The signals: the value, its distance from the one before, and its distance above the forecast.
LEVEL, STEP, RESIDUAL = range(3)
LONGEST = 64

# The spans are powers of two, in order.
# One step alone is no view: it would count a spike once more, and again on the way down.
SPANS = (1, 1, 4, 4, 4, 16, 16, 16, LONGEST, LONGEST, LONGEST)
SIGNALS = (LEVEL, RESIDUAL, *(LEVEL, STEP, RESIDUAL) * 3)
# The views of one value, of 4 values, of 4 steps, and of 64 values.
VALUE, SHORT_LEVEL, ROUGHNESS, LONG_LEVEL = 0, 2, 3, 8


def spans_within(layout: Layout) -> list[int]:
    """Return the spans of the views that the events so far can have filled."""
    return [span for span in SPANS if span <= layout.room]
