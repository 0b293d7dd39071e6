"""Pictures of models. Needs the `plot` extra.

Each function draws on the Matplotlib axes that it is given, or on new ones, and returns them.
"""

from streamdens.integrations.plot.changes import change
from streamdens.integrations.plot.densities import class_densities, decision_regions, density
from streamdens.integrations.plot.forecasts import fan
from streamdens.integrations.plot.incidents import series
from streamdens.integrations.plot.metrics import running_metric
from streamdens.integrations.plot.regression import conditional_density, prediction_band

__all__ = [
    "change",
    "class_densities",
    "conditional_density",
    "decision_regions",
    "density",
    "fan",
    "prediction_band",
    "running_metric",
    "series",
]
