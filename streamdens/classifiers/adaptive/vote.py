"""The neighbours' vote, and its gradient in each one's weight."""

from __future__ import annotations

from streamdens.adaptive.metric import LEAST_SQUARES
from streamdens.adaptive.neighborhood import Neighborhood
from streamdens.adaptive.selection import NEIGHBORS
from streamdens.adaptive.steps import step
from streamdens.compiled.arithmetic import clip, exp, total
from streamdens.compiled.binding import inner
from streamdens.compiled.fields import Floats, Ints, cached, saved
from streamdens.compiled.layout import Layout
from streamdens.compiled.state import State

_RATE = 0.4


class Vote(State):
    """score(k) = ε · prior(k) + the weight of the neighbours of class k."""

    log_smoothing: float = saved("vote.log_smoothing", fill=-4.0, low=-12, high=9)  # ln ε
    smoothing_squares: float = saved("vote.smoothing_squares", fill=0.01, low=0, high=1e5)

    labels: Ints = cached("neighbors")
    scores: Floats = cached("classes")

    def dimensions(self, layout: Layout) -> dict[str, int]:
        return {"neighbors": layout.up_to(NEIGHBORS)}

    @inner
    def tally(self, near: Neighborhood, priors: Floats) -> None:
        smoothing = exp(self.log_smoothing)
        for k in range(len(priors)):
            self.scores[k] = smoothing * priors[k] + 1e-30
        for i, slot in enumerate(near.slots()):
            self.labels[i] = near.memory.labels[slot]
            self.scores[self.labels[i]] += near.weights[i]

    @inner
    def differentiate(self, near: Neighborhood, residuals: Floats) -> float:
        """Write the gradients of Σ residual(k) · ln score(k), and return that in ln ε.

        With the residuals [k is right] − P(k), those are the gradients of ln P(right).
        """
        gradients = near.gradients[: near.count]
        for i in range(len(gradients)):
            label = self.labels[i]
            gradients[i] = residuals[label] * near.weights[i] / self.scores[label]
        return -total(gradients)  # as the residuals sum to 0

    @inner
    def tune(self, near: Neighborhood, label: int, residuals: Floats, importance: float) -> None:
        self.tune_smoothing(near, residuals, importance)
        is_any_right = False
        for i in range(near.count):
            is_any_right |= self.labels[i] == label
        near.tune(importance, not is_any_right)

    @inner
    def tune_smoothing(self, near: Neighborhood, residuals: Floats, importance: float) -> None:
        gradient = importance * self.differentiate(near, residuals)
        change, self.smoothing_squares = step(gradient, self.smoothing_squares, LEAST_SQUARES)
        self.log_smoothing = clip(self.log_smoothing + _RATE * change, -12.0, 0.0)

    def blend(self, other: Vote, share: float) -> None:
        self.log_smoothing += share * (other.log_smoothing - self.log_smoothing)
        self.smoothing_squares += share * (other.smoothing_squares - self.smoothing_squares)
