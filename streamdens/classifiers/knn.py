"""The k nearest neighbours classifier."""

from __future__ import annotations

from typing import Literal

from streamdens.base.arguments import with_arguments
from streamdens.base.methods import KNNMethod
from streamdens.classifiers.auto import AutoBall
from streamdens.classifiers.bayes import BayesClassifier, BayesRule
from streamdens.classifiers.ties import NearerWins
from streamdens.events import arguments
from streamdens.neighbors.ball import Ball
from streamdens.summaries.selector import KS, Selector


@with_arguments
class KNNClassifier(KNNMethod, BayesClassifier):
    """Predicts each class's share of the weight among the k nearest stored points.

    Points that are tied with the k-th all count, and a tied vote goes to the nearer class. It needs
    no scaler and no encoder in front.

    Parameters
    ----------
    k
        The number of neighbours. None takes √n, for n stored points, but no more than the nearest
        point's class has, so that a rare class is not outvoted in its own region. `"auto"`
        takes whichever of 1, 3, 5, 15, 31 and 63 has lately predicted the stream best.
    scale, index
        As for `KNNDensity`.
    priors
        None for the running class counts, `"uniform"`, or a dict with a weight for every class.
    alpha
        Draws the posterior towards the priors as this many events would. 0 gives the plain formula.

    Examples
    --------
    >>> from streamdens import KNNClassifier
    >>> model = KNNClassifier(k=1)
    >>> model.learn_one({"grams": 150, "colour": "green"}, "apple")
    >>> model.learn_one({"grams": 10, "colour": "red"}, "cherry")
    >>> model.predict_one({"grams": 170, "colour": "red"})
    'apple'
    """

    k: int | Literal["auto"] | None = None  # type: ignore[assignment]

    def _make_summary(self) -> Ball:
        if not isinstance(self.k, str):
            return self._make_ball(Ball, self.k, Selector(candidates=0))
        if self.k != "auto":
            arguments.refuse("k", self.k, 'a whole number, None or "auto"')
        return self._make_ball(AutoBall, None, Selector(candidates=len(KS)))

    def _choose_rule(self) -> type[BayesRule]:
        return NearerWins
