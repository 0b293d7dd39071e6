"""Models that classify, predict, forecast and monitor live streams, in fixed memory."""

import importlib
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from streamdens.catalog import *  # noqa: F403
    from streamdens.forecasters.forecaster import AdaptiveForecaster

__all__ = [  # noqa: F405
    "AdaptiveClassifier",
    "AdaptiveForecaster",
    "AdaptiveRegressor",
    "BinnedParzenDensity",
    "DensityDetector",
    "DensityDrift",
    "HistogramClassifier",
    "HistogramDensity",
    "KNNClassifier",
    "KNNDensity",
    "LateLabels",
    "Monitor",
    "ParzenClassifier",
    "ParzenDensity",
    "PerKey",
    "SeriesDetector",
    "from_bytes",
    "load",
]


def __getattr__(name: str) -> object:
    # Numba and river take a second to import, which `streamdens --help` should not pay.
    if name not in __all__:
        raise AttributeError(f"module 'streamdens' has no attribute {name!r}")
    globals()[name] = getattr(importlib.import_module("streamdens.catalog"), name)
    return globals()[name]


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
