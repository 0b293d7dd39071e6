"""The histogram classifier."""

from __future__ import annotations

import dataclasses
from collections.abc import Hashable, Mapping
from typing import Any, Self

from streamdens.base.arguments import with_arguments
from streamdens.base.methods import Bins, HistogramMethod
from streamdens.classifiers.backoff import Backoff
from streamdens.classifiers.bayes import ALPHA, BayesClassifier, BayesRule
from streamdens.summaries.layered import LayeredHistogram
from streamdens.summaries.pyramid import BINS, Pyramid


@with_arguments
class HistogramClassifier(HistogramMethod, BayesClassifier):
    """Predicts from each class's count in the event's cell.

    The fastest classifier here. With a few features it uses one joint grid. With more it keeps a
    table for each, and is naive Bayes.

    By default a cell with few events backs off to coarser ones. Give any of `bins`, `bounds`,
    `joint`, `min_count` and `alpha`, and it answers from the event's own cell alone.

    Parameters
    ----------
    bins, bounds, joint, min_count, category_limit, cell_limit
        As for `HistogramDensity`. All classes share the axes. Without `bins` there are 16.
    priors
        None for the running class counts, `"uniform"`, or a dict with a weight for every class.
    alpha
        Draws the posterior towards the priors as this many events would. 0 gives the plain formula.
        None is 0.25. If the events' mean weight is below 1, it counts in events of that weight.

    Examples
    --------
    >>> from streamdens import HistogramClassifier
    >>> model = HistogramClassifier(bins=3, bounds=[0, 6], alpha=0)
    >>> for value, label in [(2.1, 1), (2.5, 2), (3.0, 2), (3.9, 2), (5.0, 1)]:
    ...     model.learn_one({"x": value}, label)
    >>> {label: round(p, 6) for label, p in model.predict_proba_one({"x": 3.2}).items()}
    {1: 0.25, 2: 0.75}
    """

    bins: Bins | Mapping[Hashable, Bins] | None = None
    alpha: float | None = None
    _summary: LayeredHistogram = dataclasses.field(init=False)

    @property
    def _backs_off(self) -> bool:
        given = self.bins, self.bounds, self.joint, self.min_count, self.alpha
        return all(argument is None for argument in given)

    def _make_summary(self) -> LayeredHistogram:
        parts = self._histogram_parts(BINS)
        return LayeredHistogram(**parts, pyramid=Pyramid(parts["rules"].plan, self._backs_off))

    def _choose_rule(self) -> type[BayesRule]:
        return Backoff if self._backs_off else BayesRule

    def _compared_arguments(self) -> dict[str, Any]:
        """Files of format 1 spell these defaults out, and count just as a new model does."""
        given = super()._compared_arguments()
        defaults = {"bins": BINS, "alpha": ALPHA}
        return given | {name: value for name, value in defaults.items() if given[name] is None}

    def _absorb(self, other: Self) -> None:
        if other._backs_off != self._backs_off:
            other._summary.want_pyramid(self._backs_off)
        super()._absorb(other)
