"""The adaptive classifier."""

from __future__ import annotations

import dataclasses
from typing import Any

from streamdens.adaptive.estimator import Adaptive
from streamdens.base.arguments import with_arguments
from streamdens.base.transactions import exclusive
from streamdens.classifiers.adaptive.absences import Absences
from streamdens.classifiers.adaptive.discriminant import Discriminant
from streamdens.classifiers.adaptive.ensemble import NOTED
from streamdens.classifiers.adaptive.explanation import explain
from streamdens.classifiers.adaptive.forest import Forest
from streamdens.classifiers.adaptive.holdout import SplitMemory
from streamdens.classifiers.adaptive.margins import Margins
from streamdens.classifiers.adaptive.orderless import LONGEST_LEAD, Orderless
from streamdens.classifiers.adaptive.pool import Pool
from streamdens.classifiers.adaptive.runs import Runs
from streamdens.classifiers.adaptive.splitter import Splitter
from streamdens.classifiers.adaptive.training import Training
from streamdens.classifiers.adaptive.trend import Trend
from streamdens.classifiers.adaptive.vote import Vote
from streamdens.classifiers.classifier import Classifier
from streamdens.events.features import Event
from streamdens.summaries.ticket import Ticket


@with_arguments
class AdaptiveClassifier(Adaptive, Classifier):
    """The classifier to try first. It needs no scaler, no encoder and no tuning.

    It is a vote of the nearest stored points that learns from its own mistakes which features
    matter, how wide to smooth and how far to trust recent events. The vote is pooled with
    per-feature histograms, a Student's t for each class, small boosted trees and the latest trend,
    each as far as it has earned. It chooses its own forgetting, so it takes no half-life. It leans
    on the order of events only where that is real, and only for the next few.

    Parameters
    ----------
    recency
        False gives recent events no more say than others, even where they would earn it.
    label_delay
        How many events pass between a prediction and its label. Without it, a model whose labels
        come late learns to rely on points that it will not have when it predicts.
    capacity
        How many points to keep. A quarter are the latest, and the rest the most useful of the past.
    time_zone
        The zone, such as "Europe/Berlin", in which a date gives its time of day and its weekday.
        None takes each date by its own clock.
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

    _summary: Training = dataclasses.field(init=False)

    def _make_summary(self) -> Training:
        shared = self._head_parts(SplitMemory, LONGEST_LEAD)
        return Training(
            **shared,
            vote=Vote(),
            margins=Margins(2 if shared["delay"] else 1, self.category_limit),
            discriminant=Discriminant(),
            forest=Forest(splitter=Splitter(capacity=self.capacity)),
            trend=Trend(is_used=self.recency and not shared["delay"]),
            pool=Pool(),
            runs=Runs(),
            absences=Absences(),
            orderless=Orderless(),
            ticket=Ticket(len(NOTED)),
        )

    @exclusive
    def debug_one(self, x: Event, t: Any = None) -> str:
        """Return a report of the classes, neighbours and features behind the prediction for `x`."""
        if not (answer := self.predict_proba_one(x, t)):
            return "The model has learnt nothing yet."
        return explain(self._summary, x, answer, self._classes.names)
