"""A feature's values on each side of a change."""

from __future__ import annotations

import math

import numpy as np

from streamdens.compiled.fields import Floats

_FEWEST = 30  # values to describe a distribution by


class Sides:
    """`counted` has each distinct value's share of all earlier ones, where that is known."""

    def __init__(self, before: Floats, after: Floats) -> None:
        self.before, self.after = before, after
        self.values = np.unique(np.r_[before, after])
        self.counted = np.full(len(self.values), math.nan)

    def shares(self, line: Floats) -> Floats:
        return np.bincount(self.values.searchsorted(line), minlength=len(self.values)) / len(line)

    def earlier_shares(self) -> Floats:
        return np.where(np.isnan(self.counted), self.shares(self.before), self.counted)

    def commonest(self) -> int:
        """Return how often any one value comes on one side."""
        return max(
            np.unique(each, return_counts=True)[1].max() for each in (self.before, self.after)
        )

    def errors(self, is_nominal: bool) -> float:
        """Return the greatest difference between the sides in standard errors."""
        now, was = self.shares(self.after), self.shares(self.before)
        gaps = surprise(now, was) if is_nominal else np.cumsum(now - was)
        return 2 * float(np.abs(gaps).max()) / math.sqrt(1 / len(self.before) + 1 / len(self.after))

    def cut(self, is_nominal: bool) -> None:
        """Drop the first values after the change, as far as that makes the change surer.

        A test's run may begin before the change does.
        """
        lengths = np.arange(1, len(self.after) + 1)
        shares = np.cumsum(self.after[::-1, None] == self.values, axis=0) / lengths[:, None]
        if is_nominal:
            gaps = surprise(shares, self.earlier_shares())
        else:
            gaps = np.cumsum(shares - self.shares(self.before), axis=1)
        sureness = np.abs(gaps).max(axis=1) * np.sqrt(lengths)
        shortest = min(_FEWEST, len(self.after))
        self.after = self.after[-(shortest + sureness[shortest - 1 :].argmax()) :]


def surprise(now: Floats, was: Floats) -> Floats:
    """Return changes of shares on a scale on which chance moves a rare one as far as a common."""
    return np.arcsin(np.sqrt(now)) - np.arcsin(np.sqrt(was))


def present(line: Floats) -> Floats:
    return line[~np.isnan(line)]
