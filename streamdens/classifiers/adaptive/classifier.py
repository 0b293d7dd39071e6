"""The adaptive classifier."""

from __future__ import annotations

from collections.abc import Hashable
from typing import Any

from streamdens.base.learner import with_arguments
from streamdens.base.options import ManyFeatures
from streamdens.classifiers.adaptive.ensemble import Ensemble
from streamdens.classifiers.adaptive.explanation import explain
from streamdens.classifiers.adaptive.margins import Margins
from streamdens.classifiers.adaptive.memory import Memory
from streamdens.classifiers.adaptive.metric import Metric
from streamdens.classifiers.adaptive.pool import Pool
from streamdens.classifiers.adaptive.search import Search
from streamdens.classifiers.adaptive.trust import Trust
from streamdens.classifiers.adaptive.vote import Vote
from streamdens.classifiers.classifier import Classifier
from streamdens.events import arguments
from streamdens.events.features import Event
from streamdens.neighbors.shortlist import Shortlist
from streamdens.summaries.clock import Clock
from streamdens.summaries.last_query import LastQuery


@with_arguments
class AdaptiveClassifier(ManyFeatures, Classifier):
    """The classifier to try first. It needs no scaler, no encoder and no tuning.

    It is a vote of the nearest stored points that learns from its own mistakes which features
    matter, how wide to smooth and how far to trust recent events, pooled with per-feature
    histograms. It chooses its own forgetting, so it takes no half-life.

    Parameters
    ----------
    recency
        Set it to False if the order of events carries no meaning, as in a file sorted by class.
    label_delay
        How many events pass between a prediction and its label. Without it, a model whose labels
        come late learns to rely on points that it will not have when it predicts.
    capacity
        How many points to keep. A quarter are the latest, and the rest the most useful of the past.
    category_limit
        How many categories of a feature get a cell of their own. The vote tells all apart.

    Examples
    --------
    >>> from river import datasets
    >>> from streamdens import AdaptiveClassifier
    >>> model, right = AdaptiveClassifier(), 0
    >>> for x, y in datasets.ImageSegments():
    ...     right += model.predict_one(x) == y
    ...     model.learn_one(x, y)
    >>> right / 2310 > 0.95
    True
    """

    recency: bool = True
    label_delay: int = 0
    capacity: int = 2000
    category_limit: int = 64

    def _make_summary(self) -> Ensemble:
        capacity = arguments.count("capacity", self.capacity, low=2)
        recency = arguments.flag("recency", self.recency)
        delay = arguments.count("label_delay", self.label_delay, low=0, high=10**12) * recency
        categories = arguments.count("category_limit", self.category_limit, high=100_000)
        return Ensemble(
            clock=Clock(),
            store=Memory(capacity, ring=max(capacity // 4, 1) * recency, seed=self._seed),
            metric=Metric(),
            trust=Trust(is_used=recency and not delay),
            search=Search(nearest=Shortlist(capacity=capacity), uses_age=recency),
            vote=Vote(),
            margins=Margins(copies=2 if delay else 1, category_limit=categories),
            pool=Pool(),
            last_query=LastQuery(),
            delay=delay,
        )

    @property
    def feature_weights(self) -> dict[Hashable, float]:
        """How much each feature counts in a distance, as learnt so far. The weights sum to 1."""
        with self._lock:
            weights = self._summary.metric.weights(self._summary.store)
            return dict(zip(self._features.names, weights.tolist(), strict=True))

    def debug_one(self, x: Event, t: Any = None) -> str:
        """Return a report of the classes, neighbours and features behind the prediction for `x`."""
        with self._lock:
            if not self.predict_proba_one(x):
                return "The model has learnt nothing yet."
            return explain(self._summary, x, self._labels.names)
