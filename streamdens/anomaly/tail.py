"""How rare it is to pass the highest recent measure by a given margin."""

from __future__ import annotations

import math

from streamdens.compiled.fields import Floats
from streamdens.compiled.jit import compiled

# This much of the chance falls only as 1 / ln(margin), so that floating point keeps scores apart.
_SLOW_SHARE = 1e-3


@compiled
def list_highest(values: Floats, weights: Floats, least_weight: float, out: Floats) -> int:
    """Write the highest values that have this much weight, in descending order, and count them."""
    count = 0
    for i in range(len(weights)):
        if weights[i] >= least_weight and (count < len(out) or values[i] > out[count - 1]):
            count = min(count + 1, len(out))
            place = count - 1
            while place and out[place - 1] < values[i]:
                out[place] = out[place - 1]
                place -= 1
            out[place] = values[i]
    return count


@compiled
def chance_beyond(highest: Floats, value: float) -> float:
    """Return the chance that a new record is above `value`, given the highest so far, descending.

    Their excesses over the last of them are fitted with a generalised Pareto distribution, by
    probability-weighted moments (Hosking and Wallis, 1987). The shape is at least 1 / k, which is
    the predictive distribution of an exponential tail whose scale is known from k excesses.
    """
    k, margin = len(highest) - 1, max(value - highest[0], 0.0)
    mean = tilted = 0.0
    for i in range(k):
        mean += (highest[i] - highest[k]) / k
        tilted += (highest[i] - highest[k]) / k * i / max(k - 1, 1)
    shape = scale = 1.0
    if mean > 0:
        shape = max(2 - mean / (mean - 2 * tilted) if mean > 2 * tilted else 0.0, 1 / k)
        scale = mean * (1 - shape) + shape * (highest[0] - highest[k])
    fitted = (1 + shape * margin / scale) ** (-1 / shape)
    return (1 - _SLOW_SHARE) * fitted + _SLOW_SHARE / (1 + math.log1p(margin))
