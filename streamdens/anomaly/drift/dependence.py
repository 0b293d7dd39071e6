"""A test of whether each feature still follows the others."""

from __future__ import annotations

import math
from collections.abc import Collection
from typing import ClassVar

import numpy as np

from streamdens.anomaly.correlation import MOST_CORRELATED, correlated
from streamdens.anomaly.drift.cusum import Cusum, Tilts
from streamdens.anomaly.drift.marginals import FEWEST, has_doubled
from streamdens.compiled.arithmetic import add_multiple, clip, dot
from streamdens.compiled.binding import inner
from streamdens.compiled.fields import Floats, Table, part, saved
from streamdens.compiled.layout import Layout
from streamdens.compiled.state import State

_SAMPLE = 128
_TILTS = (-0.25, 0.0), (-0.6, 0.0), (-1.5, 0.0)  # for a weak, a fair and a strong correlation
_WEAKEST = 0.15  # a feature whose correlation with its prediction is less follows nothing
_MARGIN = 3.0  # new scores and fits move the mean by up to this share of it, over √events
_ALIKE = 0.75  # a partner that has lost this much of what the worst has may as well be the one


class Dependence(State):
    """Tests for a fall in the mean product of a feature's score and the others' prediction of it.

    That mean is their correlation. Unlike a residual, it stays up if a feature moves or widens.
    """

    constants: ClassVar = {
        "dependence.most_features": MOST_CORRELATED,
        "dependence.tilts": [*map(list, _TILTS)],
    }

    tilts: Tilts = part("dependence.")
    count: int = saved("dependence.count", low=0, high=2**62)
    first: Table = saved("dependence.first", "correlated", "sample", fill=math.nan)
    moments: Table = saved("dependence.moments", "correlated", "correlated", low=-1e25, high=1e25)
    fits: Floats = saved("dependence.fits", "correlated", low=0, high=1)  # their correlations
    # Line j predicts feature j's score from the others', with a variance of 1.
    coefficients: Table = saved(
        "dependence.coefficients", "correlated", "correlated", low=-1e25, high=1e25
    )

    def __init__(self, threshold_per_feature: float) -> None:
        cusum = Cusum(tests=len(_TILTS), threshold_per_feature=threshold_per_feature)
        super().__init__(tilts=Tilts(cusum=cusum))

    def dimensions(self, layout: Layout) -> dict[str, int]:
        features = correlated(len(layout.names)) if layout.room > FEWEST else 0
        return {"correlated": features, "sample": _SAMPLE}

    @inner
    def add(self, row: Floats, scores: Floats, is_tested: bool) -> bool:
        """Count an event, and tell whether a refresh or a report is due."""
        features, is_due = len(self.moments), False
        if features == 0 or dot(scores, scores) == 0:
            return False
        for j in range(features):
            if self.count < _SAMPLE:
                self.first[j, self.count] = row[j]
            product = scores[j] * dot(self.coefficients[j], scores)
            if product != 0:
                margin = _MARGIN * self.fits[j] / math.sqrt(self.count)
                is_due |= self.tilts.add(j, clip(product, -4.0, 9.0), _TILTS, margin, is_tested)
            add_multiple(self.moments[j], scores[j], scores)
        self.count += 1
        return is_due or has_doubled(self.count)

    def refresh(self) -> None:
        """Regress each feature on the others, and keep the fits that are better than chance."""
        features, correlations = len(self.moments), self.correlations()
        chance = features / self.count  # the share of variance that a fit to noise explains
        precision = np.linalg.inv(correlations + (0.01 + chance) * np.eye(features))
        coefficients = np.eye(features) - precision / precision.diagonal()[:, None]
        spreads = np.sqrt((coefficients @ correlations * coefficients).sum(axis=1).clip(1e-12))
        fits = (coefficients * correlations).sum(axis=1) / spreads
        follows = fits**2 > _WEAKEST**2 + (features + 4 * math.sqrt(features)) / self.count
        self.fits = fits.clip(0, 1)
        self.coefficients = (follows / spreads)[:, None] * coefficients / self._spreads()

    def correlations(self) -> Table:
        return self.moments / max(self.count, 1) / np.outer(self._spreads(), self._spreads())

    def blame(
        self, scores: Table, suspects: Collection[int], changed: list[int]
    ) -> list[tuple[int, int, float]]:
        """Return the features that have parted, each with its chief partner and what it has lost.

        When one feature parts, each of its partners loses one correlation, and it loses them all.
        A feature that is correlated with one that has `changed` itself needs no other reason.
        """
        before, standardised = self.correlations(), scores / self._spreads()[:, None]
        np.fill_diagonal(before, 0.0)
        losses = before * (before - standardised @ standardised.T / scores.shape[1])
        lost = losses.sum(axis=1).clip(1e-6)
        np.fill_diagonal(losses, -math.inf)
        is_linked = (np.abs(before) > _WEAKEST) | np.eye(len(before), dtype=bool)
        is_suspect = np.isin(range(len(lost)), list(suspects)) & ~is_linked[changed].any(axis=0)
        blamed: list[int] = []
        while is_suspect.any():
            worst = int((lost * is_suspect).argmax())
            group = np.flatnonzero(is_linked[worst] & (lost >= _ALIKE * lost[worst]))
            blamed += sorted({*group.tolist()} - {*blamed, *changed}, key=lambda j: -lost[j])
            is_suspect &= ~is_linked[group].any(axis=0)
        return [(j, int(losses[j].argmax()), math.sqrt(min(lost[j], 1))) for j in blamed]

    def _spreads(self) -> Floats:
        return np.sqrt(np.abs(self.moments.diagonal()) / max(self.count, 1) + 1e-3)

    def restart(self) -> None:
        self.count, self.first[:] = 0, math.nan
        self.moments[:] = self.coefficients[:] = self.fits[:] = 0.0
        self.tilts.restart(slice(None))
