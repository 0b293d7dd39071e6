"""The histogram, Parzen, kNN and binned models, from format 1 to format 2."""

from __future__ import annotations

import numpy as np

from streamdens.storage.snapshot import Snapshot


def migrate(snapshot: Snapshot) -> None:
    if snapshot.estimator.startswith("Parzen"):  # only a tuned bandwidth had this
        snapshot.arrays.setdefault("bandwidth.refreshes_to_go", np.asarray(0, np.int64))
