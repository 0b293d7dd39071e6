"""The histogram classifier."""

from __future__ import annotations

from collections.abc import Hashable, Mapping

from streamdens.base.arguments import with_arguments
from streamdens.base.methods import Bins, HistogramMethod
from streamdens.classifiers.bayes import BayesClassifier


@with_arguments
class HistogramClassifier(HistogramMethod, BayesClassifier):
    """Predicts from each class's count in the event's cell.

    The fastest classifier here. With a few features it uses one joint grid. With more it keeps a
    table for each, and is naive Bayes.

    Parameters
    ----------
    bins, bounds, joint, min_count, category_limit, cell_limit
        As for `HistogramDensity`. All classes share the axes.
    priors
        None for the running class counts, `"uniform"`, or a dict with a weight for every class.
    alpha
        Draws the posterior towards the priors as this many events would. 0 gives the plain formula.
        If the events' mean weight is below 1, it counts in events of that weight.

    Examples
    --------
    >>> from streamdens import HistogramClassifier
    >>> model = HistogramClassifier(bins=3, bounds=[0, 6], alpha=0)
    >>> for value, label in [(2.1, 1), (2.5, 2), (3.0, 2), (3.9, 2), (5.0, 1)]:
    ...     model.learn_one({"x": value}, label)
    >>> {label: round(p, 6) for label, p in model.predict_proba_one({"x": 3.2}).items()}
    {1: 0.25, 2: 0.75}
    """

    bins: Bins | Mapping[Hashable, Bins] = 16
