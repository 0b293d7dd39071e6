"""Checks the numbers that are to be learnt, one at a time or in a batch."""

from __future__ import annotations

import math
import numbers
from decimal import Decimal
from typing import Any

import numpy as np

from streamdens.compiled.fields import Floats
from streamdens.events import values
from streamdens.events.arguments import LARGEST
from streamdens.events.batches import Batch
from streamdens.events.classes import Classes
from streamdens.events.frames import as_column, as_objects


def as_target(y: Any) -> float:
    """Return a target as a float. Like a feature, one beyond 1e290 counts as that."""
    if type(y) is float and -LARGEST <= y <= LARGEST:
        return y
    if values.is_missing(y):
        raise ValueError(f"the target y must not be missing, but got {values.show(y)}")
    if not isinstance(y, (numbers.Real, Decimal, np.bool_)) or isinstance(y, np.timedelta64):
        error = ValueError if isinstance(y, str) else TypeError
        raise error(f"the target y must be a number, but got {values.show(y)}")
    if y in (math.inf, -math.inf):
        raise ValueError(f"the target y must be finite, but got {values.show(y)}")
    try:
        return max(-LARGEST, min(float(y), LARGEST))
    except OverflowError:
        return -LARGEST if y < 0 else LARGEST


class TargetBatch(Batch):
    """Rows whose labels are numbers. To the memory they are all of one class."""

    targets: Floats

    def _targets(self, y: Any) -> Floats:
        column = self._sized("y", as_objects(y) if isinstance(y, (list, tuple)) else as_column(y))
        if column.dtype.kind in "biuf" and np.isfinite(column).all():
            return column.astype(np.float64).clip(-LARGEST, LARGEST)
        return np.fromiter(map(as_target, column), np.float64, len(column))

    def _number_classes(self, targets: Floats, classes: Classes) -> None:
        self.targets = targets
        super()._number_classes(None, classes)
