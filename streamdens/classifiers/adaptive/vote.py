"""The neighbours' vote, and its gradient in every parameter of the metric."""

from __future__ import annotations

import math

from streamdens.classifiers.adaptive.metric import Dial, Metric
from streamdens.classifiers.adaptive.search import NEIGHBORS
from streamdens.compiled.arithmetic import dot, exp, least, total
from streamdens.compiled.binding import inner
from streamdens.compiled.fields import Floats, Ints, Table, cached
from streamdens.compiled.state import Layout, State


class Vote(State):
    """score(k) = ε · prior(k) + Σ e^(c_min − c_i) over the neighbours i of class k,
    where c_i = β · (Σ_j w_j · difference_ji + λ · log_age_i) − trust_i.
    """

    count: int = cached()
    labels: Ints = cached("neighbors")
    differences: Table = cached("features", "neighbors")
    log_ages: Floats = cached("neighbors")
    surprises: Floats = cached("neighbors")
    trusts: Floats = cached("neighbors")  # these include θ · surprise

    costs: Floats = cached("neighbors")
    votes: Floats = cached("neighbors")
    scores: Floats = cached("classes")
    gradients: Floats = cached("neighbors")  # in each neighbour's trust

    def dimensions(self, layout: Layout) -> dict[str, int]:
        return {"neighbors": NEIGHBORS}

    @inner
    def tally(self, metric: Metric, weights: Floats, priors: Floats) -> None:
        costs, votes = self.costs[: self.count], self.votes[: self.count]
        recency, sharpness = (
            math.exp(metric.dials[Dial.RECENCY]),
            math.exp(metric.dials[Dial.SHARPNESS]),
        )
        for i in range(len(costs)):
            costs[i] = sharpness * recency * self.log_ages[i] - self.trusts[i]
        for j in range(len(weights)):
            for i in range(len(costs)):
                costs[i] += sharpness * weights[j] * self.differences[j, i]
        lowest, smoothing = least(costs), math.exp(metric.dials[Dial.SMOOTHING])
        for i in range(len(votes)):
            votes[i] = exp(lowest - costs[i])
        for k in range(len(priors)):
            self.scores[k] = smoothing * priors[k] + 1e-30
        for i in range(len(votes)):
            self.scores[self.labels[i]] += votes[i]

    @inner
    def differentiate(self, metric: Metric, weights: Floats, residuals: Floats) -> None:
        """Write the gradient of Σ residual(k) · ln score(k) into the metric.

        With the residuals [k is right] − P(k), that is the gradient of ln P(right).
        """
        gradients, pulls, strongest = self.gradients[: self.count], self.costs[: self.count], 0
        for i in range(len(gradients)):
            label = self.labels[i]
            pulls[i] = gradients[i] = residuals[label] * self.votes[i] / self.scores[label]
            strongest = i if self.votes[i] > self.votes[strongest] else strongest
        together = total(gradients)
        pulls[strongest] -= together  # all votes are relative to the strongest
        recency, sharpness = (
            math.exp(metric.dials[Dial.RECENCY]),
            math.exp(metric.dials[Dial.SHARPNESS]),
        )
        for j in range(len(weights)):
            metric.weight_gradients[j] = -sharpness * weights[j] * dot(pulls, self.differences[j])
        dials = metric.dial_gradients
        dials[Dial.RECENCY] = -sharpness * recency * dot(pulls, self.log_ages)
        dials[Dial.SHARPNESS] = dials[Dial.RECENCY] + total(metric.weight_gradients)
        dials[Dial.SMOOTHING] = -together  # as the residuals sum to 0
        dials[Dial.BOOST] = dot(pulls, self.surprises)
