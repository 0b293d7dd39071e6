"""The figures that describe a model, as plain data."""

import json
from collections.abc import Hashable
from typing import Any

from streamdens import inspection

QUANTILES = (0.01, 0.05, 0.25, 0.5, 0.75, 0.95, 0.99)


def key_figures(model: Any) -> dict[str, Any]:
    if not (keyed := inspection.wrapper(model, "PerKey")):
        return {}
    over_limit = {"over_key_limit": keyed.skipped} if keyed.skipped else {}
    return {"keys": len(keyed), "dropped": keyed.dropped, **over_limit}


def quantiles(model: Any) -> dict[Any, Any]:
    """Give a density's quantiles by level, or those of each key by its name."""
    if keyed := inspection.wrapper(model, "PerKey"):
        return {key_name(key): quantiles(density) for key, density in keyed.items()}
    return {q: float(model.quantile(q)) if model.n_events else None for q in QUANTILES}


def key_name(key: Hashable) -> str:
    """Write a compound key as a JSON array."""
    return json.dumps(key, ensure_ascii=False, default=str) if isinstance(key, tuple) else str(key)
