"""Bayes' rule, which makes a classifier of any density that knows about classes."""

from __future__ import annotations

import math
from collections.abc import Hashable, Mapping
from typing import Any, Literal

from streamdens.base.arguments import with_arguments
from streamdens.base.transactions import exclusive
from streamdens.classifiers.classifier import Classifier
from streamdens.classifiers.predictor import Predictor
from streamdens.compiled.arithmetic import fill, softmax, total
from streamdens.compiled.binding import inner
from streamdens.compiled.fields import Floats, cached, fixed
from streamdens.events import arguments
from streamdens.events.classes import Classes
from streamdens.events.frames import is_many
from streamdens.summaries.summary import Summary

ALPHA = 0.25


class BayesRule(Predictor):
    """P(k | x) ∝ P(k) · Π (m · p(x | k) / p(x) + α), over the factors of the density.

    With m events behind a factor, that is its plain posterior as if α more had followed the priors.
    """

    alpha: float = fixed()
    counts_priors: bool = fixed()
    given: Floats = cached("classes")
    priors: Floats = cached("classes")
    likelihoods: Floats = cached("classes")
    products: Floats = cached("classes")

    def __init__(self, summary: Summary, alpha: float, priors: list[float] | None) -> None:
        super().__init__(summary=summary, alpha=alpha, counts_priors=priors is None)
        self._priors = priors

    def rebuild(self) -> None:
        self.given[:] = self._priors or 0.0

    @inner
    def predict(self) -> None:
        self.apply_rule()

    @inner
    def apply_rule(self) -> None:
        summary, scores = self.summary, self.posterior
        self.take_priors()
        fill(scores, 0.0)
        for factor in range(summary.factors()):
            self._weigh(summary.likelihoods(factor, self.likelihoods))
        is_possible = False
        for k in range(len(scores)):
            scores[k] += math.log(self.products[k])
            is_possible |= math.isfinite(scores[k])
        if not is_possible:
            for k in range(len(scores)):
                scores[k] = math.log(self.priors[k])
        softmax(scores)

    @inner
    def take_priors(self) -> None:
        weights = self.summary.class_weights() if self.counts_priors else self.given
        mass = total(weights)
        for k in range(len(weights)):
            self.priors[k] = self.products[k] = weights[k] / mass if mass > 0 else 1 / len(weights)

    @inner
    def _weigh(self, support: float) -> None:
        """Apply one factor. A product passes into logarithms only when it nears overflow."""
        likelihoods, products, evidence = self.likelihoods, self.products, 0.0
        for k in range(len(likelihoods)):
            evidence += self.priors[k] * likelihoods[k]
        for k in range(len(likelihoods) if evidence > 0 else 0):
            factor = min(support * (likelihoods[k] / evidence), 1e300) + self.alpha
            if 1e-200 < products[k] * factor < 1e200:
                products[k] *= factor
            else:
                self.posterior[k] += math.log(factor)


@with_arguments
class BayesClassifier(Classifier):
    """The base of the histogram, Parzen and kNN classifiers."""

    priors: Mapping[Hashable, float] | Literal["uniform"] | None = None
    alpha: float | None = ALPHA

    def _make_classes(self) -> Classes:
        classes = super()._make_classes()
        if isinstance(self.priors, Mapping):
            classes.allowed = self.priors
            if not sum([arguments.not_negative("priors", p) for p in self.priors.values()]):
                arguments.refuse("priors", self.priors, "positive for some class")
        elif self.priors is not None and not (
            isinstance(self.priors, str) and self.priors == "uniform"
        ):
            arguments.refuse("priors", self.priors, 'None, "uniform" or a dict by class')
        return classes

    def _make_predictor(self) -> BayesRule:
        given = self.priors if isinstance(self.priors, Mapping) else {}
        priors = None if self.priors is None else [given.get(y, 1.0) for y in self._classes.names]
        alpha = ALPHA if self.alpha is None else arguments.not_negative("alpha", self.alpha)
        return self._choose_rule()(self._summary, alpha, priors)

    def _choose_rule(self) -> type[BayesRule]:
        return BayesRule

    @exclusive
    def logpdf(self, x: Any, y: Hashable, *, n_jobs: int | None = -1) -> Any:
        """Return the log density of `x` within class `y`: for one event, or for each of many rows.

        It is minus infinity for a class that was never learnt.
        """
        label = self._classes.index.get(y)
        if not is_many(x, self._features.columns):
            return self._logpdf_one(x, label)
        frame = self._frame(x)
        return frame.series(self._logpdf_many(frame, label, n_jobs), "logpdf")
