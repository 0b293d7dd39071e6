"""A model whose whole state is one summary: how that is saved, restored and merged."""

from __future__ import annotations

from typing import Self

import numpy as np

from streamdens.base.arguments import with_arguments
from streamdens.base.queries import Queried
from streamdens.base.transactions import Steps
from streamdens.events.features import Kind
from streamdens.events.values import show
from streamdens.storage import Snapshot


@with_arguments
class Estimator(Queried):
    """The base of the densities, the classifiers and the detectors."""

    def _backup(self) -> Steps:
        features, classes = self._features, self._classes
        n_features, n_classes = len(features.names), len(classes.names)
        return [
            *super()._backup(),
            self._summary.backup(),
            lambda: features.keep_first(n_features),
            lambda: classes.keep_first(n_classes),
        ]

    def _snapshot(self) -> Snapshot:
        snapshot = super()._snapshot()
        snapshot.features = list(self._features.names)
        snapshot.nominal = list(self._features.nominal)
        snapshot.labels = list(self._classes.names)
        snapshot.arrays = self._summary.export(self._summary.clock.events)
        if self._features.takes_dates:
            snapshot.values["dates"] = [kind == Kind.DATE for kind in self._features.kinds.values()]
        return snapshot

    def _restore(self, snapshot: Snapshot) -> None:
        self._features, self._classes = self._make_features(), self._make_classes()
        dates = snapshot.values.get("dates", [False] * len(snapshot.features))
        listed = zip(snapshot.features, snapshot.nominal, dates, strict=True)
        features = {name: Kind.DATE if date else bool(nominal) for name, nominal, date in listed}
        labels = self._classes.newcomers(snapshot.labels)
        if len(features) != len(snapshot.features) or len(labels) != len(snapshot.labels):
            raise ValueError("a feature or a class is listed twice")
        self._check_room(features)
        self._features.admit(features)
        self._classes.admit(labels)
        events = int(snapshot.arrays["clock.events"])
        if events < 0 or (events and not labels):
            raise ValueError("its classes and its count of events contradict each other")
        self._summary.restore(snapshot.arrays, self._layout(events), events)
        self._attach()

    def _absorb(self, other: Self) -> None:
        if not other.n_events:
            return
        merged = other
        if self._summary.clock.events:
            self._meet(other)
            other._meet(self)
            other._line_up_with(self)
            self._summary.merge(other._summary)
            merged = self
        Estimator._restore(self, Estimator._snapshot(merged))

    def _meet(self, other: Self) -> None:
        """Make room for the features and classes that only `other` has."""
        mine, new = self._features, {}
        for name, kind in other._features.kinds.items():
            if name not in mine.columns:
                new[name] = kind
            elif mine.kinds[name] != kind:
                kinds = sorted([kind, mine.kinds[name]])
                first, second = (("numeric", "nominal", "a date")[each] for each in kinds)
                advice = ". List it in nominal_attributes" * (Kind.DATE not in kinds)
                raise ValueError(
                    f"cannot merge: feature {show(name)} is {first} in one model and {second} in "
                    f"the other{advice}"
                )
        new_labels = self._classes.newcomers(other._classes.names)
        self._check_room(new)
        self._admit(new, new_labels)

    def _line_up_with(self, other: Self) -> None:
        spans = map(self._features.columns_of, other._features.names)
        features = np.array([j for span in spans for j in span], int)
        classes = np.array([self._classes.index[label] for label in other._classes.names], int)
        self._summary.reorder(other._layout(self._summary.clock.events), features, classes)
