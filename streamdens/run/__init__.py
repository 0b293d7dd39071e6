"""A job on a source: its model, scores, outputs, checkpoints and positions."""

from streamdens.run.jobs.classification import Classification
from streamdens.run.jobs.density import DensityEstimation
from streamdens.run.jobs.detection import AnomalyDetection
from streamdens.run.jobs.drift import DriftDetection
from streamdens.run.jobs.forecasting import Forecasting
from streamdens.run.jobs.monitoring import Monitoring
from streamdens.run.jobs.regression import Regression
from streamdens.run.runner import Runner

__all__ = [
    "AnomalyDetection",
    "Classification",
    "DensityEstimation",
    "DriftDetection",
    "Forecasting",
    "Monitoring",
    "Regression",
    "Runner",
]
