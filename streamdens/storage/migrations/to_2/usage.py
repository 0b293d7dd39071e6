"""Format 1 did not record which categories were still in use."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from streamdens.storage.snapshot import Snapshot


def add_usage(snapshot: Snapshot, named: NDArray[Any], mass: float) -> None:
    """Start every category as one of average weight, with the credit of the heaviest possible."""
    arrays, limit = snapshot.arrays, snapshot.arguments["category_limit"]
    places = min(limit, int(arrays["clock.events"]) + 1) * any(snapshot.nominal)
    is_named = np.arange(places) < named[:, None]
    arrays["usage.weights"] = is_named * mass / np.maximum(named[:, None], 1)
    arrays["usage.credits"] = is_named * mass * 8
