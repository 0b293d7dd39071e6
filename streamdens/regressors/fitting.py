"""Fits the additive model to the stored points."""

from __future__ import annotations

import numpy as np

from streamdens.adaptive.neighborhood import Neighborhood
from streamdens.compiled.fields import Floats, Ints, Table
from streamdens.regressors.additive import HIGHEST_LOG, STEEPEST, Additive, Form
from streamdens.regressors.examples import Examples
from streamdens.regressors.terms import Terms

_LEAST_POINTS = 8
_HEAVY = 2.0
_YOUNG = 200.0  # events: ages up to this count about alike


def fitting_weights(near: Neighborhood, now: float, fades: bool) -> Floats:
    """Weigh the points that were born by `now`. They may fade as the metric has learnt to."""
    memory = near.memory
    weights = memory.weights[: memory.size] if memory.ring else memory.standing()
    weights, ages = weights / weights.max(), now - memory.born[: memory.size]
    if memory.ring:
        power = min(near.metric.recency() * near.metric.sharpness(), 4.0) * fades
        weights *= (1 + np.abs(ages) / _YOUNG) ** -power * (ages >= 0)
    return weights + 1e-30


def fit(model: Additive, copy: int, memory: Examples, weights: Floats, merits: Floats) -> Floats:
    """Fit one copy, given each point's weight and each feature's merit.

    A memory with no ring gets each point's leverage back.
    """
    shares, extent = weights / weights.sum(), model.high - model.low
    targets = (memory.usable_targets() - model.low) / (extent or 1.0)
    size = 1 / float(shares @ shares)
    for field in model.counts, model.knots, model.terms, model.offsets, model.shares:
        field[copy] = 0
    model.levels[copy] = shares @ targets
    if not (extent and size >= _LEAST_POINTS):
        return shares
    terms = Terms(model, copy, memory, merits, size)
    if not terms.features:
        return shares
    logs = np.log(np.maximum(targets, 0) + 0.1 * max(float(shares @ targets), 1e-3))
    wanted, roots = np.array([targets, logs]), np.sqrt(shares * size)
    design = terms.at_points
    centres, means = design @ shares, wanted @ shares
    design -= centres[:, None]
    design *= roots
    groups = np.array(terms.groups)
    slopes, half = _ridge(design, (wanted - means[:, None]) * roots, groups, size)

    def forms() -> Table:
        added, log = slopes.T @ design / roots + means[:, None]
        return np.array([added, np.exp(np.minimum(log, HIGHEST_LOG))])

    level, mixed = _mix(forms(), targets, shares)
    if memory.span.heaviness > _HEAVY:  # the largest residuals then raise only the level
        capped = targets - _excess(targets - level - mixed @ forms())
        slopes[:, Form.SUM.value] = half @ (
            half.T @ (design @ ((capped - capped @ shares) * roots))
        )
        level, mixed = _mix(forms(), capped, shares)
        level += shares @ (targets - capped)
    model.levels[copy], model.shares[copy] = level, mixed
    model.offsets[copy] = (means - centres @ slopes).clip(-STEEPEST, STEEPEST)
    terms.write(model, copy, slopes)
    return shares if memory.ring else shares + ((half.T @ design) ** 2).sum(axis=0)


def _excess(residuals: Floats) -> Floats:
    """Return by how much each residual exceeds all but the largest 1% of them."""
    sizes = np.sort(np.abs(residuals))
    most = sizes[-1 - max(len(sizes) // 100, 2)]
    return residuals - residuals.clip(-most, most)


def _ridge(design: Table, wanted: Table, groups: Ints, size: float) -> tuple[Table, Table]:
    """Return the slopes for each line of `wanted`, and H, where H · Hᵀ is their covariance.

    Each group of columns gets the penalty that makes the data likeliest, by MacKay's iteration.
    """
    from scipy.linalg import lapack  # slow to import, and only the regressor needs it

    products, moments = design @ design.T, design @ wanted.T
    totals, least = (wanted**2).sum(axis=1) + 1e-30, 1e-10 * products.diagonal() + 1e-6
    penalties = least + 1
    for _ in range(2):
        half = lapack.dtrtri(lapack.dpotrf(products + np.diag(penalties))[0])[0]
        slopes = half @ (half.T @ moments)
        freedom = np.bincount(groups, 1 - penalties * (half**2).sum(axis=1))
        left = totals - (slopes * (moments + penalties[:, None] * slopes)).sum(axis=0)
        noise = np.maximum(left, 1e-9 * totals) / max(size - 1 - freedom.sum(), 1)
        signal = np.bincount(groups, (slopes**2 / noise).sum(axis=1) / len(wanted))
        penalties = (freedom / (signal + 1e-30)).clip(0, 1e6)[groups] + least
    return slopes, half


def _mix(forms: Table, targets: Floats, shares: Floats) -> tuple[float, Floats]:
    """Return the level and the two shares that bring the forms closest to the targets."""
    lines = np.concatenate([forms, targets[None]])
    centres = lines @ shares
    lines -= centres[:, None]
    (a, b, p), (_, d, q), _ = (lines * shares @ lines.T).tolist()
    a, d = (each + 1e-9 * (a + d) + 1e-12 for each in (a, d))
    mixed = (np.array([d * p - b * q, a * q - b * p]) / (a * d - b * b)).clip(-1.0, 3.0)
    return centres[2] - mixed @ centres[:2], mixed
