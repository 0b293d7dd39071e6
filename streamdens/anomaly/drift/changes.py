"""A change in one feature, with its size and its words."""

from __future__ import annotations

import dataclasses
import math
from collections.abc import Hashable, Mapping
from typing import Any, Literal

import numpy as np

from streamdens.anomaly.drift.sides import Sides, surprise
from streamdens.compiled.fields import Floats, Table
from streamdens.compiled.layout import Layout
from streamdens.events.values import show

Kind = Literal["distribution", "missing", "new", "dependence"]
ENCODING = "utf-8", "surrogatepass"  # of categories' texts, which take less memory as bytes
_COMMON = 10  # times that a number must come on one side, for its share to describe a change


@dataclasses.dataclass(frozen=True)
class Change:
    """What `DensityDrift` reports. Its `str` is one line for a person.

    Attributes
    ----------
    feature
        The feature's name.
    kind
        "distribution", "missing" (it is missing more or less often), "new" (it was not met
        before) or "dependence" (it no longer follows the others).
    size
        From 0 to 1: the share of events that have moved, or else the correlation that is lost.
    event
        The detector's `n_events` when it reported the change.
    before, after
        Up to 256 of the feature's values from each side of the change, with None for a gap. A
        long stretch gives every 11th or 121st. For dependence, each is a pair with the partner's
        value.
    partner
        For dependence, the feature that it has parted from most.
    """

    feature: Hashable
    kind: Kind
    size: float
    event: int
    _text: str = dataclasses.field(repr=False)
    before: tuple[Any, ...] = dataclasses.field(repr=False)
    after: tuple[Any, ...] = dataclasses.field(repr=False)
    partner: Hashable | None = dataclasses.field(default=None, repr=False)

    def __str__(self) -> str:
        return self._text


@dataclasses.dataclass(frozen=True)
class Describer:
    """Makes changes from the values in a feature's column j."""

    layout: Layout
    texts: Mapping[float, bytes]  # of categories, by their codes
    event: int

    def presence(self, j: int, was: float, before: Floats, after: Floats, is_new: bool) -> Change:
        """Describe a change from a share `was` of gaps. `before` has none of them."""
        now = float(np.isnan(after).mean())
        gaps = round(was * len(after))
        before = np.r_[np.full(gaps, math.nan), before[: len(after) - gaps]]
        if is_new:
            words = f"is new: it is in {_percent(1 - now)} of events"
        else:
            words = f"is missing from {_percent(now)} of events, was {_percent(was)}"
        return self._change(j, "new" if is_new else "missing", abs(now - was), words, before, after)

    def distribution(self, j: int, sides: Sides, is_new: bool) -> Change:
        """The size is the greatest change in the share of one category, or below one number."""
        values, before, after = sides.values, sides.before, sides.after
        now, was = sides.shares(after), sides.earlier_shares()
        gaps = now - was if self.layout.nominal[j] else np.cumsum(now - sides.shares(before))
        size = np.abs(gaps).max()
        moves = surprise(now, was) if self.layout.nominal[j] else now - was
        most = int(np.abs(moves + 1e-9).argmax())  # of a rise and as great a fall, the rise
        is_common = max(now[most] * len(after), was[most] * len(before)) >= _COMMON
        if self.layout.nominal[j] or (is_common and abs(now[most] - was[most]) >= size / 2):
            (value,) = self._values(j, values[[most]])
            words = f"{show(value)} is {_percent(now[most])} of its values, "
            words += f"was {_percent(was[most])}"
            if math.isnan(sides.counted[most]):
                words += f" in a sample of {len(before)}"
        else:
            words = _quantiles_in_words(before, after)
        words = f"is new: {words}" if is_new else f"has changed: {words}"
        return self._change(j, "new" if is_new else "distribution", size, words, before, after)

    def newcomer(self, j: int, sides: Sides, code: float) -> Change:
        """Describe values that begin with the first of one category."""
        share, (value,) = np.mean(sides.after == code), self._values(j, np.array([code]))
        words = f"has changed: {show(value)} is {_percent(share)} of its values, was 0%"
        return self._change(j, "distribution", share, words, sides.before, sides.after)

    def newcomers(self, j: int, sides: Sides, codes: Floats) -> Change:
        """Describe values among which these came first. Others may have done so too."""
        count, length = np.isin(sides.after, codes).sum(), len(sides.after)
        share = "all" if count == length else f"at least {100 * count // length}%"
        words = f"has changed: {share} of its last {length} values are new"
        if self.layout.nominal[j]:
            words += " categories"
        else:
            words += f" numbers: {_quantiles_in_words(sides.before, sides.after)}"
        return self._change(j, "distribution", count / length, words, sides.before, sides.after)

    def dependence(self, j: int, partner: int, size: float, before: Table, after: Table) -> Change:
        name, other = self.layout.names[j], self.layout.names[partner]
        sides = []
        for rows in before[[j, partner]], after[[j, partner]]:
            own, others = rows[:, ~np.isnan(rows).any(axis=0)]
            sides.append(
                tuple(zip(self._values(j, own), self._values(partner, others), strict=True))
            )
        text = f"{show(name)} no longer follows {show(other)}"
        return Change(name, "dependence", size, self.event, text, sides[0], sides[1], other)

    def _change(
        self, j: int, kind: Kind, size: float, words: str, before: Floats, after: Floats
    ) -> Change:
        name, sides = self.layout.names[j], (self._values(j, before), self._values(j, after))
        return Change(
            name, kind, min(float(size), 1.0), self.event, f"{show(name)} {words}", *sides
        )

    def _values(self, j: int, line: Floats) -> tuple[Any, ...]:
        if self.layout.nominal[j]:
            texts = map(self.texts.get, line.tolist())
            return tuple(None if text is None else text.decode(*ENCODING) for text in texts)
        return tuple(None if math.isnan(value) else value for value in line.tolist())


def _percent(share: float) -> str:
    return f"{share:.1%}" if 0.0005 < min(share, 1 - share) < 0.02 else f"{share:.0%}"


def _quantiles_in_words(before: Floats, after: Floats) -> str:
    """Give the median and the middle 80%, to enough digits that the change shows."""
    quantiles = np.r_[np.quantile(after, [0.5, 0.1, 0.9]), np.quantile(before, [0.5, 0.1, 0.9])]
    ratio = np.abs(quantiles).max() / (np.ptp(quantiles) or 1.0)
    digits = 3 + int(math.log10(max(ratio, 1)))
    return "median {} (80% from {} to {}), was {} ({} to {})".format(
        *(f"{float(f'{value:.{digits}g}'):.15g}" for value in quantiles)
    )
