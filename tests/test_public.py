"""The public surface. A name that is added here has to be kept, and one that goes breaks users."""

import dataclasses
import importlib
import inspect

import pytest

import streamdens as sd
from streamdens.anomaly.drift.changes import Change
from streamdens.anomaly.incidents import Incident
from streamdens.integrations.river import BinnedDistribution, NeighborEngine
from streamdens.regressors.distribution import TargetDistribution
from streamdens.wrappers.forwarding import Forwarded

MODEL = "clone features merge mutate n_events nbytes save to_bytes"
LEARNER = f"{MODEL} learn_many learn_one"
PREDICTOR = f"{LEARNER} predict_many predict_one predict_proba_one"
CLASSIFIER = f"{PREDICTOR} class_counts classes_ predict_proba_many test_then_learn_many"
DENSITY = f"{LEARNER} logpdf pdf predict_proba_one"
DISTRIBUTION = f"{DENSITY} cdf quantile sample"
DETECTOR = f"{LEARNER} causes_one score_many score_one"

# Apart from each model's arguments, which the schemas hold to their names.
MODELS = {
    "AdaptiveClassifier": f"{CLASSIFIER} debug_one feature_weights",
    "AdaptiveForecaster": f"{LEARNER} forecast forecast_proba forecast_times seasons step",
    "AdaptiveRegressor": f"{PREDICTOR} debug_one feature_weights predict_interval_many "
    "test_then_learn_many",
    "BinnedParzenDensity": DISTRIBUTION,
    "DensityDetector": f"{DETECTOR} debug_one",
    "DensityDrift": f"{LEARNER} changes drift_detected update update_many",
    "HistogramClassifier": f"{CLASSIFIER} is_sufficient logpdf",
    "HistogramDensity": f"{DISTRIBUTION} is_sufficient",
    "KNNClassifier": f"{CLASSIFIER} logpdf",
    "KNNDensity": DENSITY,
    "LateLabels": f"{MODEL} answer_one counts label_one",
    "Monitor": f"{DETECTOR} accept check expected_one incident incidents update",
    "ParzenClassifier": f"{CLASSIFIER} logpdf",
    "ParzenDensity": DISTRIBUTION,
    "PerKey": f"{PREDICTOR} dropped get items keys values answer_one causes_one cdf changes "
    "classes_ counts debug_one drift_detected label_one logpdf pdf predict_interval_many "
    "predict_proba_many score_many score_one update update_many forecast forecast_proba on_drop "
    "skipped check expected_one",
    "SeriesDetector": DETECTOR,
}
MODULES = {
    "streamdens": f"{' '.join(MODELS)} from_bytes load",
    "streamdens.cli": "main",
    "streamdens.exceptions": "CapacityWarning DroppedKeyWarning KeyLimitWarning "
    "RefusedEventWarning RoughQuantileWarning StaleEventWarning "
    "StreamdensWarning UnknownFeaturesWarning UnnamedColumnsWarning",
    "streamdens.io": "BadEvent InputError read",
    "streamdens.run": "AnomalyDetection Classification DensityEstimation DriftDetection Monitoring "
    "Forecasting Regression Runner",
    "streamdens.integrations.dask": "learn predict_proba",
    "streamdens.integrations.plot": "change class_densities conditional_density decision_regions "
    "density fan prediction_band running_metric series",
    "streamdens.integrations.river": "BinnedDistribution NeighborEngine",
}
ANSWERS = {
    Change: "after before event feature kind partner size",
    Incident: "severity kind value expected causes events last peak start",
    TargetDistribution: "cdf interval logpdf mean pdf pmf quantile sample",
}
PARTS_FOR_RIVER = {
    BinnedDistribution: "cdf mode n_samples quantile sample update",
    NeighborEngine: "append dist_func refresh_targets search",
}
WRAPPED = {"LateLabels": [sd.KNNClassifier()], "PerKey": [sd.KNNClassifier(), "host"]}


def public(names):
    return {name for name in names if not name.startswith("_")}


def members(instance):
    return public(dir(instance)) - set(inspect.signature(type(instance)).parameters)


@pytest.mark.parametrize("name", MODULES)
def test_a_module_offers_these_names(name):
    module = importlib.import_module(name)
    assert sorted(module.__all__) == sorted(MODULES[name].split())
    assert all(callable(getattr(module, each)) for each in module.__all__)


@pytest.mark.parametrize("name", MODELS)
def test_a_model_has_these_members(name):
    model = getattr(sd, name)(*WRAPPED.get(name, ()))
    forwarded = {name for name, each in vars(type(model)).items() if type(each) is Forwarded}
    assert members(model) - forwarded == set(MODELS[name].split())


@pytest.mark.parametrize("cls", ANSWERS)
def test_an_answer_has_these_members(cls):
    fields = [field.name for field in dataclasses.fields(cls)]
    assert public([*dir(cls), *fields]) == set(ANSWERS[cls].split())


@pytest.mark.parametrize("cls", PARTS_FOR_RIVER)
def test_a_part_for_river_has_these_members(cls):
    assert members(cls()) - {"clone", "mutate"} == set(PARTS_FOR_RIVER[cls].split())
