"""Fits the additive model to the stored points."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from streamdens.adaptive.neighborhood import Neighborhood
from streamdens.compiled.fields import Floats, Ints, Table
from streamdens.regressors.additive import HIGHEST_LOG, STEEPEST, Additive, Form
from streamdens.regressors.examples import Examples
from streamdens.regressors.terms import Terms

_LEAST_POINTS = 8
_HEAVY = 2.0
# ρ is the residuals' correlation to this power: noise dilutes that, and the last fit hid some.
_PERSISTENCE = 0.3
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


def fit(
    model: Additive, copy: int, memory: Examples, weights: Floats, merits: Floats, is_serial: bool
) -> Floats:
    """Fit one copy, given each point's weight, each feature's merit and whether errors run on.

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
    wanted -= means[:, None]
    prepared = (
        _innovations(memory, copy, shares, roots) if is_serial else lambda lines: lines * roots
    )
    basis = prepared(design)
    slopes, half = _ridge(basis, prepared(wanted), np.array(terms.groups), size)

    def forms() -> Table:
        added, log = slopes.T @ design + means[:, None]
        return np.array([added, np.exp(np.minimum(log, HIGHEST_LOG))])

    level, mixed = _mix(forms(), targets, shares)
    if memory.span.heaviness > _HEAVY:  # the largest residuals then raise only the level
        capped = targets - _excess(targets - level - mixed @ forms())
        slopes[:, Form.SUM.value] = half @ (half.T @ (basis @ prepared(capped - capped @ shares)))
        level, mixed = _mix(forms(), capped, shares)
        level += shares @ (targets - capped)
    model.levels[copy], model.shares[copy] = level, mixed
    model.offsets[copy] = (means - centres @ slopes).clip(-STEEPEST, STEEPEST)
    terms.write(model, copy, slopes)
    return shares if memory.ring else shares + ((half.T @ basis) ** 2).sum(axis=0)


def _innovations(
    memory: Examples, copy: int, shares: Floats, roots: Floats
) -> Callable[[Table], Table]:
    """Return Cochrane and Orcutt's transformation: each point less ρ times the one before it.

    Without it, a feature that changes slowly, such as the weekday, takes the credit for a level
    that wanders.
    """
    order = memory.by_birth()
    before = np.empty_like(order)
    before[order] = np.concatenate([order[:1], order[:-1]])
    residuals = memory.usable_targets() - memory.fitted[copy, : memory.size]
    residuals = (residuals - residuals @ shares) / (np.ptp(residuals) or 1.0)
    correlation = (residuals * residuals[before]) @ shares / (residuals**2 @ shares + 1e-30)
    rho = np.clip(correlation, 0.0, 1.0) ** _PERSISTENCE
    return lambda lines: (lines - rho * lines.take(before, axis=-1)) * roots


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
