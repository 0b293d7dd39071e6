"""The Parzen window classifier."""

from __future__ import annotations

from collections.abc import Hashable, Mapping
from typing import Literal

from streamdens.base.arguments import with_arguments
from streamdens.base.methods import ParzenMethod
from streamdens.classifiers.auto import AutoParzen
from streamdens.classifiers.bayes import BayesClassifier, BayesRule
from streamdens.classifiers.ties import NearerWins
from streamdens.events import arguments
from streamdens.smoothing.parzen import Parzen
from streamdens.smoothing.tuning import TunedParzen
from streamdens.summaries.selector import FACTORS, Selector


@with_arguments
class ParzenClassifier(ParzenMethod, BayesClassifier):
    """Lets every stored point vote, the nearer the more.

    Its probabilities are smooth, and by default it tunes its width to predict the labels best.

    Parameters
    ----------
    bandwidth
        All classes share it. `"auto"` tunes it so that the stored points best predict one another.
        `"record"` multiplies that by whichever of ¼, ½, 1, 2 and 4 has lately predicted the stream
        best. Any other is as for `ParzenDensity`.
    kernel, bandwidth_factor
        As for `ParzenDensity`.
    priors
        None for the running class counts, `"uniform"`, or a dict with a weight for every class.
    alpha
        Draws the posterior towards the priors as this many events would. 0 gives the plain formula.

    Examples
    --------
    >>> from river import datasets, evaluate, metrics
    >>> from streamdens import ParzenClassifier
    >>> accuracy = evaluate.progressive_val_score(
    ...     datasets.Bananas(), ParzenClassifier(), metrics.Accuracy()
    ... )
    >>> accuracy.get() > 0.88
    True
    """

    bandwidth: float | Mapping[Hashable, float] | Literal["auto", "record", "scott", "sqrt"] = (
        "auto"  # type: ignore[assignment]
    )

    def _make_summary(self) -> Parzen:
        if isinstance(self.bandwidth, str) and self.bandwidth == "record":
            return self._make_parzen(AutoParzen, "auto", Selector(candidates=len(FACTORS)))
        if isinstance(self.bandwidth, str):
            arguments.one_of("bandwidth", self.bandwidth, ("auto", "record", "scott", "sqrt"))
        return self._make_parzen(TunedParzen, self.bandwidth, Selector(candidates=0))

    def _choose_rule(self) -> type[BayesRule]:
        return NearerWins
