"""Small positive definite systems.

Loops run over whole blocks of a row, zeros included: the ragged ends of a triangle would not be
vectorised, and took most of the time.
"""

from __future__ import annotations

import math

from streamdens.compiled.arithmetic import add_multiple, dot
from streamdens.compiled.fields import Floats, Table
from streamdens.compiled.jit import fused

_BLOCK = 16
_LEAST_PIVOT = 1e-13  # of the diagonal: rounding can leave less, or below 0


@fused
def factorise(matrix: Table, ridges: Floats, factor: Table, inverses: Floats) -> None:
    """Find the upper triangle U with UᵀU = matrix + diag(ridges), for as many rows as ridges.

    `factor` gets what lies above U's diagonal, and `inverses` one over the diagonal.
    """
    n = len(ridges)
    for j in range(n):
        start = j - j % _BLOCK
        row, given = factor[j, start:n], matrix[j, start:n]
        for i in range(len(row)):
            row[i] = given[i]
        for k in range(0, j - 3, 4):  # four rows a pass take half the time of one
            a, b = factor[k, start:n], factor[k + 1, start:n]
            c, d = factor[k + 2, start:n], factor[k + 3, start:n]
            p, q, r, s = factor[k, j], factor[k + 1, j], factor[k + 2, j], factor[k + 3, j]
            for i in range(len(row)):
                row[i] -= p * a[i] + q * b[i] + r * c[i] + s * d[i]
        for k in range(j - j % 4, j):
            add_multiple(row, -factor[k, j], factor[k, start:n])
        pivot = max(factor[j, j] + ridges[j], _LEAST_PIVOT * matrix[j, j], 1e-300)
        inverse = inverses[j] = 1 / math.sqrt(pivot)
        for i in range(len(row)):
            row[i] = row[i] * inverse if start + i > j else 0.0


@fused
def solve(factor: Table, inverses: Floats, values: Floats) -> None:
    """Replace b by the x for which UᵀU · x = b."""
    n = len(values)
    for j in range(n):
        start = j - j % _BLOCK
        values[j] *= inverses[j]
        add_multiple(values[start:], -values[j], factor[j, start:n])
    for j in range(n - 1, -1, -1):
        start = j - j % _BLOCK
        values[j] = (values[j] - dot(values[start:], factor[j, start:n])) * inverses[j]
