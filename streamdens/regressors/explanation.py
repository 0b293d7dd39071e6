"""A regressor's answer in words and tables."""

from __future__ import annotations

from streamdens.adaptive.explanation import features_table, neighbors_table
from streamdens.base.tables import table
from streamdens.events.features import Event
from streamdens.regressors.distribution import TargetDistribution
from streamdens.regressors.experts import Expert
from streamdens.regressors.prediction import Prediction

_TITLES = {
    Expert.FIT: "additive fit",
    Expert.FIT_AND_MEAN: "fit + mean residual",
    Expert.KRIGED: "neighbours, kriged",
    Expert.FIT_AND_KRIGED: "fit + kriged residual",
}


def explain(prediction: Prediction, x: Event, answer: TargetDistribution) -> str:
    """Describe the answer that has just been given."""
    near, (low, high) = prediction.neighborhood, answer.interval()
    targets = [f"{y:.6g}" for y in prediction.examples().targets[near.slots()]]
    shares = prediction.experts.shares[: near.count]
    return "\n\n".join(
        [
            f"mean {answer.mean:.6g}, 90% interval from {low:.6g} to {high:.6g}",
            _opinions(prediction),
            neighbors_table(near, prediction.clock.passed + 1, targets, "weight", shares),
            features_table(near, x),
        ]
    )


def _opinions(prediction: Prediction) -> str:
    blend, anchor = prediction.experts.blend, prediction.anchor + prediction.offset
    shares, values = blend.start + blend.shifts, anchor + blend.inputs
    return table(
        ["opinion", "value", "share"],
        [
            ["neighbours' mean", f"{anchor:.6g}", f"{1 - shares.sum():.0%}"],
            *([_TITLES[e], f"{values[e]:.6g}", f"{shares[e]:.0%}"] for e in Expert),
            ["from the latest errors", f"{prediction.mean - prediction.base:+.3g}", ""],
        ],
    )
