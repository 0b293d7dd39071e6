"""Fits the additive model to the stored points."""

from __future__ import annotations

import numpy as np

from streamdens.adaptive.neighborhood import Neighborhood
from streamdens.compiled.fields import Floats, Ints, Table
from streamdens.regressors.additive import HIGHEST_LOG, KNOTS, STEEPEST, Additive, Form
from streamdens.regressors.examples import Examples
from streamdens.regressors.terms import Terms, of_categories, of_numbers

_LEAST_POINTS = 8
_MOST_FEATURES, _MOST_COLUMNS = 96, 192
_MOST_PIECES, _POINTS_A_PIECE = 64, 4  # of all the broken lines together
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
    chosen = _choose(model, memory, merits, size) if extent and size >= _LEAST_POINTS else {}
    if not chosen:
        return shares
    logs = np.log(np.maximum(targets, 0) + 0.1 * max(float(shares @ targets), 1e-3))
    wanted, roots = np.stack([targets, logs]), np.sqrt(shares * size)
    design = np.concatenate([each.at_points for each in chosen.values()], dtype=float)
    centres, means = design @ shares, wanted @ shares
    design -= centres[:, None]
    design *= roots
    sizes = [n for t in chosen.values() for n in (t.straight, len(t.at_knots) - t.straight)]
    groups = np.arange(len(sizes)).repeat(sizes)
    slopes, half = _ridge(design, (wanted - means[:, None]) * roots, groups, size)

    def forms() -> Table:
        added, log = slopes.T @ design / roots + means[:, None]
        return np.stack([added, np.exp(np.minimum(log, HIGHEST_LOG))])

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
    _write_terms(model, copy, chosen, slopes)
    return shares if memory.ring else shares + ((half.T @ design) ** 2).sum(axis=0)


def _excess(residuals: Floats) -> Floats:
    """Return by how much each residual exceeds all but the largest 1% of them."""
    sizes = np.sort(np.abs(residuals))
    most = sizes[-1 - max(len(sizes) // 100, 2)]
    return residuals - residuals.clip(-most, most)


def _choose(model: Additive, memory: Examples, merits: Floats, size: float) -> dict[int, Terms]:
    """Give the features their terms while there is room. The best get the most bends."""
    chosen: dict[int, Terms] = {}
    room = _MOST_COLUMNS
    pieces = (
        (merits * min(size / _POINTS_A_PIECE, _MOST_PIECES)).clip(1, KNOTS - 3).round().astype(int)
    )
    for j in np.argsort(-merits, kind="stable")[:_MOST_FEATURES].tolist():
        values = memory.points[j, : memory.size]
        if memory.nominal[j]:
            each = of_categories(values, min(model.category_limit, room // 2))
        else:
            each = of_numbers(values, memory.scale, j, pieces[j])
        if each and len(each.at_knots) <= room:
            chosen[j], room = each, room - len(each.at_knots)
    return chosen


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


def _write_terms(model: Additive, copy: int, chosen: dict[int, Terms], slopes: Table) -> None:
    start = 0
    for j, each in chosen.items():
        count, stop = len(each.knots), start + len(each.at_knots)
        model.counts[copy, j], model.knots[copy, j, :count] = count, each.knots
        model.terms[copy, j, : count + 1], start = each.at_knots.T @ slopes[start:stop], stop
    model.terms.clip(-STEEPEST, STEEPEST, out=model.terms)


def _mix(forms: Table, targets: Floats, shares: Floats) -> tuple[float, Floats]:
    """Return the level and the two shares that bring the forms closest to the targets."""
    centres = forms @ shares
    offsets = forms - centres[:, None]
    products = offsets * shares @ offsets.T
    products += (1e-9 * products.trace() + 1e-12) * np.eye(2)
    mixed = np.linalg.solve(products, offsets @ (shares * targets)).clip(-1.0, 3.0)
    return shares @ targets - mixed @ centres, mixed
