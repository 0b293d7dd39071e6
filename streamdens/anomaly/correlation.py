"""How a sample's features go together, whatever its anomalies and its gaps."""

from __future__ import annotations

import numpy as np

from streamdens.compiled.fields import Table

# Correlations take memory and time with the square of the features, so wider streams go without.
MOST_CORRELATED = 128

_KEPT = 0.9
_ROUNDS = 3
_LEAST_RIDGE = 1e-3


def correlated(features: int) -> int:
    """Return how many features have their correlations kept: all, or none."""
    return features if features <= MOST_CORRELATED else 0


def whitening_matrix(lines: Table, distinct: int) -> Table:
    """Return R^(−1/2) for the correlations R of standardised lines, of `distinct` different points.

    Each round leaves out the tenth of the points that fit worst, as in the minimum covariance
    determinant, and fills each gap with the value that the point's other features predict.
    """
    gaps = np.isnan(lines)
    lines = np.where(gaps, 0.0, lines)
    ridge = _LEAST_RIDGE + (len(lines) / distinct) ** 2
    correlations = _correlations(lines, np.abs(lines).sum(axis=0), ridge)
    for _ in range(_ROUNDS - 1):
        precision = np.linalg.inv(correlations)
        for j in np.flatnonzero(gaps.any(axis=1)):
            lines[j] -= gaps[j] * (precision[j] @ lines) / precision[j, j]
        correlations = _correlations(lines, (precision @ lines * lines).sum(axis=0), ridge)
    values, vectors = np.linalg.eigh(correlations)
    return vectors / np.sqrt(values) @ vectors.T


def _correlations(lines: Table, misfits: Table, ridge: float) -> Table:
    last = int(_KEPT * len(misfits))
    kept = lines[:, misfits <= np.partition(misfits, last)[last] * (1 + 1e-9)]
    kept -= kept.mean(axis=1, keepdims=True)
    covariances = kept @ kept.T / kept.shape[1]
    spreads = np.sqrt(covariances.diagonal() + 1e-12)  # a feature may be constant in those kept
    correlations = covariances / np.outer(spreads, spreads)
    np.fill_diagonal(correlations, 1 + ridge)
    return correlations
