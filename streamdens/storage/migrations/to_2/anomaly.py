"""The detector, from format 1 to format 2."""

from __future__ import annotations

import numpy as np

from streamdens.storage.snapshot import Snapshot

_MOST_CORRELATED = 128


def migrate(snapshot: Snapshot) -> None:
    """Add the whitened distance as not yet measured, and keep the units that the ranks are in.

    So the detector goes on ranking by the one measure that it has, until it has learnt the other.
    """
    arrays, features = snapshot.arrays, len(snapshot.features)
    is_whitened = snapshot.arguments["density"] is None and features <= _MOST_CORRELATED
    arrays |= {
        "remoteness.units": arrays["scale.deviation"],
        "whitened.is_fitted": np.array(False),
        "whitened.refreshes_to_go": np.array(0),
        "whitened.matrix": np.zeros((features * is_whitened,) * 2),
        "joint.first": arrays["ranks.measures"],
        "joint.second": np.full_like(arrays["ranks.measures"], np.nan),
        "joint.offset": np.array(0.0),
        "joint.slope": np.array(0.0),
    }
