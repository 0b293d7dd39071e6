"""The arguments that the adaptive estimators share, and what those build."""

from __future__ import annotations

import dataclasses
from collections.abc import Hashable
from typing import Any

from streamdens.adaptive.head import Head
from streamdens.adaptive.idleness import Idleness
from streamdens.adaptive.memory import Memory
from streamdens.adaptive.neighborhood import Neighborhood
from streamdens.base.arguments import with_arguments
from streamdens.base.options import Dated, ManyFeatures
from streamdens.base.transactions import exclusive
from streamdens.events import arguments
from streamdens.events.features import named_parts
from streamdens.events.frames import Frame
from streamdens.events.rows import Rows
from streamdens.summaries.clock import Clock
from streamdens.summaries.last_query import LastQuery


@with_arguments
class Adaptive(Dated, ManyFeatures):
    """An estimator whose summary is a head on a neighbourhood."""

    recency: bool = True
    label_delay: int = 0
    capacity: int = 2000
    category_limit: int = 64
    _summary: Head = dataclasses.field(init=False)

    def _head_parts(self, memory: type[Memory], longest_lead: int) -> dict[str, Any]:
        """Check the arguments, and return the fields that every head has."""
        capacity = arguments.count("capacity", self.capacity, low=2)
        recency = arguments.flag("recency", self.recency)
        delay = arguments.count("label_delay", self.label_delay, low=0, high=10**12) * recency
        arguments.count("category_limit", self.category_limit, high=100_000)
        neighborhood = Neighborhood(
            memory(capacity, recency, self._seed), uses_age=recency, uses_trust=not delay
        )
        return {
            "clock": Clock(),
            "neighborhood": neighborhood,
            "last_query": LastQuery(),
            "idleness": Idleness(limit=longest_lead),
            "delay": delay,
        }

    def _query_rows(self, frame: Frame) -> Rows:
        """Give the rows their places first, so that no answer depends on its thread."""
        rows = super()._query_rows(frame)
        for _, table in rows.blocks():
            if self._summary.idleness.is_full():
                break
            self._summary.note_queries(table)
        self._summary.idleness.note_batch(rows.length)
        return rows

    @property
    @exclusive
    def feature_weights(self) -> dict[Hashable, float]:
        """How much each feature counts in a distance, as learnt so far. The weights sum to 1.

        A date `"at"` has two: `"at (time of day)"` and `"at (day of week)"`.
        """
        weights = self._summary.neighborhood.feature_weights()
        parts = named_parts(self._summary.layout)
        return {part: float(weights[columns].sum()) for part, _, columns in parts}
