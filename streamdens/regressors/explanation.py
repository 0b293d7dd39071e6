"""A regressor's answer in words and tables."""

from __future__ import annotations

from streamdens.adaptive.explanation import features_table, neighbors_table
from streamdens.base.tables import table
from streamdens.events.features import Event
from streamdens.regressors.distribution import TargetDistribution
from streamdens.regressors.experts import Expert
from streamdens.regressors.forecast import Forecast

_TITLES = {
    Expert.FIT: "additive fit",
    Expert.FIT_AND_MEAN: "fit + mean residual",
    Expert.KRIGED: "neighbours, kriged",
    Expert.FIT_AND_KRIGED: "fit + kriged residual",
}


def explain(forecast: Forecast, x: Event, answer: TargetDistribution) -> str:
    """Describe the answer that has just been given."""
    near, (low, high) = forecast.neighborhood, answer.interval()
    targets = [f"{y:.6g}" for y in forecast.examples().targets[near.slots()]]
    shares = forecast.experts.shares[: near.count]
    return "\n\n".join(
        [
            f"mean {answer.mean:.6g}, 90% interval from {low:.6g} to {high:.6g}",
            _opinions(forecast),
            neighbors_table(near, forecast.clock.passed + 1, targets, "weight", shares),
            features_table(near, x),
        ]
    )


def _opinions(forecast: Forecast) -> str:
    blend = forecast.experts.blend
    shares, values = blend.start + blend.shifts, forecast.anchor + blend.inputs
    return table(
        ["opinion", "value", "share"],
        [
            ["neighbours' mean", f"{forecast.anchor:.6g}", f"{1 - shares.sum():.0%}"],
            *([_TITLES[e], f"{values[e]:.6g}", f"{shares[e]:.0%}"] for e in Expert),
            ["from the latest errors", f"{forecast.mean - forecast.base:+.3g}", ""],
        ],
    )
