"""The Parzen window classifier."""

from __future__ import annotations

from streamdens.base.arguments import with_arguments
from streamdens.base.methods import ParzenMethod
from streamdens.classifiers.bayes import BayesClassifier, BayesRule
from streamdens.classifiers.ties import NearerWins


@with_arguments
class ParzenClassifier(ParzenMethod, BayesClassifier):
    """Lets every stored point vote, the nearer the more.

    Its probabilities are smooth, and by default it tunes its width to predict the labels best.

    Parameters
    ----------
    kernel, bandwidth, bandwidth_factor
        As for `ParzenDensity`. All classes share one bandwidth.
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

    def _choose_rule(self) -> type[BayesRule]:
        return NearerWins
