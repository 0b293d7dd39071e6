"""The estimators that the contract suite covers, and one way to teach and ask them all."""

import dataclasses
import math

import numpy as np
import pytest
from river import base
from river.time_series.base import Forecaster

import streamdens as sd


@dataclasses.dataclass
class Case:
    cls: type
    arguments: dict = dataclasses.field(default_factory=dict)

    def __call__(self, **more):
        arguments = self.arguments | more
        for name in "density", "detector":
            if isinstance(arguments.get(name), base.Base):
                arguments[name] = arguments[name].clone()
        if self.cls is sd.Monitor and "seed" in arguments:
            seed = {"seed": arguments.pop("seed")}
            arguments["detector"] = arguments.get("detector", sd.SeriesDetector()).clone(seed)
        return self.cls(**arguments)

    def __str__(self):
        return self.cls.__name__ + "".join(f"-{value}" for value in self.arguments.values())

    def takes(self, name):
        return name in self()._get_params() and "density" not in self.arguments

    @property
    def is_classifier(self):
        return issubclass(self.cls, base.Classifier)

    @property
    def takes_queries(self):
        return self.cls is not sd.DensityDrift

    @property
    def keeps_part_of_a_batch(self):
        return "density" not in self.arguments

    def new_label(self, y, number):
        return f"{y}{number}"

    def stream(self, n, seed=0):
        """Events with numbers, categories, gaps, and features and classes that come late."""
        rng = np.random.default_rng(seed)
        for i in range(n):
            y = int(rng.integers(2 if i < n // 3 else 3))
            x = {
                "a": rng.normal(2 * y),
                "b": rng.exponential(1 + y),
                "c": str(rng.choice(list("pqr"))),
            }
            if i > n // 2:
                x["late"] = rng.normal(-y)
            if rng.random() < 0.1:
                x[str(rng.choice(list(x)))] = None
            yield ({"a": x["a"]} if self.cls is sd.BinnedParzenDensity else x), "xyz"[y]

    def trained(self, n=300, seed=0, **more):
        return teach(self(**more), self.stream(n, seed))

    def answers(self, model):
        return [ask(model, x) for x, _ in self.stream(20, seed=99)]


# A new estimator gets every check by being listed here.
WRAPPERS = ("LateLabels", "PerKey")
# It takes no weights and no batch of queries, so test_contract_forecaster.py lists its checks.
FORECASTER = Case(sd.AdaptiveForecaster)
_APART = (*WRAPPERS, "AdaptiveForecaster")
DEFAULTS = [Case(getattr(sd, n)) for n in sd.__all__ if n[0].isupper() and n not in _APART]
CASES = [
    *DEFAULTS,
    Case(sd.HistogramClassifier, {"joint": False, "min_count": 5}),
    Case(sd.HistogramDensity, {"bins": 4, "bounds": [-2, 6]}),
    Case(sd.ParzenClassifier, {"keep": "latest", "capacity": 60, "kernel": "epanechnikov"}),
    Case(sd.KNNClassifier, {"capacity": 60, "index": "kdtree"}),
    Case(sd.ParzenClassifier, {"capacity": 60, "bandwidth": "record"}),
    Case(sd.KNNClassifier, {"k": "auto"}),
    Case(sd.AdaptiveClassifier, {"capacity": 60, "label_delay": 5}),
    Case(sd.AdaptiveClassifier, {"capacity": 60, "recency": False}),
    Case(sd.AdaptiveRegressor, {"capacity": 60, "label_delay": 5}),
    Case(sd.AdaptiveRegressor, {"capacity": 60, "recency": False}),
    Case(sd.DensityDetector, {"density": sd.HistogramDensity()}),
    Case(sd.SeriesDetector, {"memory": 256}),
    Case(sd.Monitor, {"threshold": 0.5, "quiet": 3}),  # in and out of incidents
    Case(sd.Monitor, {"detector": sd.DensityDetector(), "threshold": 0.95}),
]
CLASSIFIERS = [case for case in DEFAULTS if case.is_classifier]
TEXTBOOK = [case for case in CLASSIFIERS if case.takes("priors")]
DENSITIES = [case for case in DEFAULTS if hasattr(case.cls, "pdf")]
DISTRIBUTIONS = [case for case in DENSITIES if hasattr(case.cls, "cdf")]


def each(cases, taking=None):
    chosen = [case for case in cases if taking is None or case.takes(taking)]
    return pytest.mark.parametrize("case", chosen, ids=str)


def takes_one_feature(model):
    return isinstance(getattr(model, "density", None) or model, sd.BinnedParzenDensity)


def target_for(model, y):
    """A regressor or a forecaster is taught a number for each label."""
    is_label = isinstance(y, str) and isinstance(model, (base.Regressor, Forecaster))
    return ord(y[0]) + len(y) / 10 if is_label else y


def learn(model, x, y, **details):
    if isinstance(model, Forecaster):
        model.learn_one(target_for(model, y), x, **details)
        return
    if isinstance(model, sd.DensityDrift) and "w" not in details:
        model.update(x, **details)
        return
    model.learn_one(x, *[target_for(model, y)][: model._supervised], **details)


def learn_many(model, X, y, **details):
    if isinstance(model, Forecaster):
        model.learn_many([target_for(model, each) for each in y], X, **details)
        return
    y = [target_for(model, each) for each in y] if isinstance(model, base.Regressor) else y
    if isinstance(model, sd.DensityDrift) and "w" not in details:
        model.update_many(X, **details)
        return
    model.learn_many(X, *[y][: model._supervised], **details)


def teach(model, stream):
    for x, y in stream:
        learn(model, x, y)
    return model


def ask(model, x, **details):
    if isinstance(model, Forecaster):
        return model.forecast(1, [x])[0]
    if isinstance(model, sd.DensityDrift):  # it takes no query, and reports on the last event
        return sum(change.size for change in model.changes)
    if isinstance(model, base.Regressor):
        return model.predict_proba_one(x, **details).mean
    return (getattr(model, "score_one", None) or model.predict_proba_one)(x, **details)


def ask_many(model, X):
    names = "score_many", "predict_proba_many", "predict_many", "pdf"
    name = next(n for n in names if hasattr(model, n))
    return getattr(model, name)(X)


def is_sound(answer):
    if isinstance(answer, dict):
        return all(0 <= p <= 1 for p in answer.values()) and math.isclose(sum(answer.values()), 1)
    return 0 <= answer < math.inf


def hits(model, stream):
    """Test and then train, and return whether each prediction was right."""
    right = []
    for x, y in stream:
        right.append(model.predict_one(x) == y)
        model.learn_one(x, y)
    return np.array(right)


def accuracy(model, stream):
    return np.mean([model.predict_one(x) == y for x, y in stream])


def blobs(n, classes=2, seed=0, spread=1.0):
    """Classes around a circle of radius 3."""
    rng = np.random.default_rng(seed)
    labels = rng.integers(classes, size=n)
    angles = 2 * np.pi * labels / classes
    points = 3 * np.c_[np.cos(angles), np.sin(angles)] + spread * rng.normal(size=(n, 2))
    return [
        ({"u": u, "v": v}, y) for (u, v), y in zip(points.tolist(), labels.tolist(), strict=True)
    ]
