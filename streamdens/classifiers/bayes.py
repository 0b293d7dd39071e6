"""Bayes' rule, which makes a classifier of any density that knows about classes."""

from __future__ import annotations

import math
from collections.abc import Hashable, Mapping
from typing import Any, Literal

from streamdens.base.learner import with_arguments
from streamdens.classifiers.classifier import Classifier, predict_block
from streamdens.compiled.arithmetic import softmax, total
from streamdens.compiled.binding import inner, method
from streamdens.compiled.fields import Floats, Table, cached, fixed, part
from streamdens.compiled.state import State
from streamdens.events import arguments
from streamdens.events.frames import is_many
from streamdens.events.labels import Labels
from streamdens.summaries.summary import Summary


class BayesRule(State):
    """P(k | x) ∝ P(k) · Π (m · p(x | k) / p(x) + α), over the factors of the density.

    With m events behind a factor, that is its plain posterior as if α more had followed the priors.
    """

    summary: Summary = part()
    alpha: float = fixed()
    counts_priors: bool = fixed()
    given: Floats = cached("classes")
    priors: Floats = cached("classes")
    likelihoods: Floats = cached("classes")
    posterior: Floats = cached("classes")

    predict_block = method(predict_block)

    @inner
    def take_row(self, rows: Table, i: int) -> None:
        self.summary.take_row(rows, i)

    @method
    def predict(self) -> None:
        summary, scores = self.summary, self.posterior
        summary.clip_row()
        self._take_priors(summary.class_weights() if self.counts_priors else self.given)
        self._start_from_priors()
        for factor in range(summary.factors()):
            self._weigh(summary.likelihoods(factor, self.likelihoods))
        is_possible = False
        for k in range(len(scores)):
            is_possible |= math.isfinite(scores[k])
        if not is_possible:
            self._start_from_priors()
        softmax(scores)

    @inner
    def _take_priors(self, weights: Floats) -> None:
        mass = total(weights)
        for k in range(len(weights)):
            self.priors[k] = weights[k] / mass if mass > 0 else 1 / len(weights)

    @inner
    def _start_from_priors(self) -> None:
        for k in range(len(self.priors)):
            self.posterior[k] = math.log(self.priors[k])

    @inner
    def _weigh(self, support: float) -> None:
        likelihoods, evidence = self.likelihoods, 0.0
        for k in range(len(likelihoods)):
            evidence += self.priors[k] * likelihoods[k]
        if evidence > 0:
            for k in range(len(likelihoods)):
                ratio = min(support * (likelihoods[k] / evidence), 1e300)
                self.posterior[k] += math.log(ratio + self.alpha)


@with_arguments
class BayesClassifier(Classifier):
    """The base of the histogram, Parzen and kNN classifiers."""

    priors: Mapping[Hashable, float] | Literal["uniform"] | None = None
    alpha: float = 0.25

    def _make_labels(self) -> Labels:
        labels = super()._make_labels()
        if isinstance(self.priors, Mapping):
            labels.allowed = self.priors
            if not sum([arguments.not_negative("priors", p) for p in self.priors.values()]):
                arguments.refuse("priors", self.priors, "positive for some class")
        elif self.priors is not None and not (
            isinstance(self.priors, str) and self.priors == "uniform"
        ):
            arguments.refuse("priors", self.priors, 'None, "uniform" or a dict by class')
        return labels

    def _make_judge(self) -> BayesRule:
        rule = BayesRule(
            summary=self._summary,
            alpha=arguments.not_negative("alpha", self.alpha),
            counts_priors=self.priors is None,
        )
        rule.reset_caches(self._layout())
        given = self.priors if isinstance(self.priors, Mapping) else {}
        rule.given[:] = [given.get(label, 1.0) for label in self._labels.names]
        return rule

    def logpdf(self, x: Any, y: Hashable) -> Any:
        """Return the log density of `x` within class `y`: for one event, or for each of many rows.

        It is minus infinity for a class that was never learnt.
        """
        with self._lock:
            label = self._labels.index.get(y)
            if not is_many(x):
                return self._logpdf_one(x, label)
            frame = self._frame(x)
            return frame.series(self._logpdf_many(frame, label), "logpdf")
