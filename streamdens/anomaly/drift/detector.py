"""The drift detector."""

from __future__ import annotations

import contextlib
import dataclasses
from collections.abc import Hashable, Iterable
from typing import Any

from river import base

from streamdens.anomaly.drift.changes import ENCODING, Change
from streamdens.anomaly.drift.comparison import Comparison
from streamdens.base.arguments import with_arguments
from streamdens.base.learner import Block, Learner
from streamdens.base.options import ManyFeatures, Timed
from streamdens.base.transactions import exclusive
from streamdens.base.unsupervised import Unsupervised
from streamdens.events import arguments
from streamdens.events.features import Event, Kind
from streamdens.events.frames import Frame, as_column
from streamdens.events.values import RECENT_CODES, category, category_text
from streamdens.storage import Snapshot

_LONGEST_TEXT = 80
_SPARE_TEXTS = 64


@with_arguments
class DensityDrift(Timed, ManyFeatures, Unsupervised, base.DriftDetector):
    """Tells when the stream's features have changed, which ones, and how.

    A feature has changed when it has left what it has itself been doing. If its values come in
    random order, the recent ones are compared with all since its last change. If they cycle, wander
    or come in bursts, the latest stretch is compared with like stretches of its past. It takes
    numbers of any distribution, categories and missing values. Call `update` with each event.
    `learn_one` and `learn_many` add events to the reference without testing them. The tests count
    events, so there a weight only tells whether an event counts.

    Parameters
    ----------
    false_alarm_interval
        The least number of steady events that can be expected between false alarms, whatever the
        number of features. It is a bound for events in random order, and rough for those in time
        order.
    time_feature
        The key of the event's time, which is then not a feature.

    Examples
    --------
    >>> import numpy as np
    >>> from streamdens import DensityDrift
    >>> drift, rng = DensityDrift(), np.random.default_rng(0)
    >>> for i in range(5000):
    ...     drift.update({"volts": rng.normal(230, 2), "amps": rng.normal(5 if i < 3000 else 6)})
    ...     for change in drift.changes:
    ...         print(i, change.feature, change.kind)
    3019 amps distribution
    """

    false_alarm_interval: float = dataclasses.field(default=1_000_000, kw_only=False)
    _summary: Comparison = dataclasses.field(init=False)

    def _make_summary(self) -> Comparison:
        interval = self.false_alarm_interval
        if not (arguments.is_real(interval) and interval >= 100):
            arguments.refuse("false_alarm_interval", interval, "a number of events, at least 100")
        return Comparison(float(interval))

    def _attach(self) -> None:
        features = self._features
        self._numeric = {name for name in features.names if not features.is_nominal(name, None)}
        self._most_texts = 0

    def update(self, x: Event | float, t: Any = None) -> None:
        """Test one event and learn it: a dict of features, or a bare value if there is only one."""
        self._take(x if type(x) is dict else self._as_event(x), 1.0, t, is_tested=True)

    @exclusive
    def update_many(self, X: Any, t: Any = None) -> list[Change]:
        """Take the rows of a frame or an array as a loop of `update` would. Return all changes."""
        return self._take_batch(self._frame(X), None, t, is_tested=True)

    @property
    def drift_detected(self) -> bool:
        """Whether the last event brought a change to light."""
        return bool(self.changes)

    @property
    def changes(self) -> list[Change]:
        """The changes that the last event brought to light, the largest first."""
        with self._lock:
            if self._undo is not None or self._summary.is_refresh_due:
                self._recover()
            return self._summary.current_changes()

    def _learn(self, x: Event, y: Any, w: Any, t: Any, ticket: bytes = b"") -> None:
        self._take(x, w, t, is_tested=False)

    @exclusive
    def _learn_batch(self, frame: Frame, y: Any, w: Any, t: Any) -> None:
        self._take_batch(frame, w, t, is_tested=False)

    def _take(self, x: Event, w: Any, t: Any, is_tested: bool) -> None:
        with self._lock:
            if self._undo is not None:
                self._recover()
            self._drop_unused_texts()
            if not self._numeric.issuperset(x):
                for name, value in x.items():
                    if self._features.is_nominal(name, value):
                        self._note_texts(name, [value])
            self._summary.is_tested = is_tested
            Learner._learn(self, x, 0, w, t)

    def _take_batch(self, frame: Frame, w: Any, t: Any, is_tested: bool) -> list[Change]:
        batch, summary, changes = self._check_batch(frame, None, w, t), self._summary, []
        for name, kind in batch.kinds.items():
            if kind == Kind.CATEGORY:
                self._note_texts(name, as_column(frame.columns[name], exact=True))

        def learn(span: slice, block: Block) -> None:
            i = -1
            while (i := summary.learn_rows(*block, i + 1)) < len(block[1]):
                self._atomically(summary.maintain)
                changes.extend(summary.current_changes())

        summary.is_tested = is_tested
        for stage in batch.stages():
            self._learn_stage(batch, stage, learn)
        self._drop_unused_texts()
        return changes

    def _note_texts(self, name: Hashable, values: Iterable[Any]) -> None:
        """Keep what a report calls each category, since the state has only their codes."""
        texts = self._summary.texts
        for value in values:
            with contextlib.suppress(ValueError, TypeError):  # learning refuses it in its turn
                code = RECENT_CODES.get(value) or category(name, value)
                if code not in texts and (text := category_text(name, value)) is not None:
                    texts[code] = str(text)[:_LONGEST_TEXT].encode(*ENCODING)

    def _drop_unused_texts(self) -> None:
        if len(self._summary.texts) > self._most_texts:
            self._summary.texts = self._summary.kept_texts()
            self._most_texts = len(self._summary.texts) + _SPARE_TEXTS

    def _snapshot(self) -> Snapshot:
        snapshot = super()._snapshot()
        changes = [dataclasses.astuple(change) for change in self._summary.current_changes()]
        texts = {code: text.decode(*ENCODING) for code, text in self._summary.kept_texts().items()}
        snapshot.values = {"categories": texts, "changes": changes}
        return snapshot

    def _restore(self, snapshot: Snapshot) -> None:
        super()._restore(snapshot)
        texts = dict(snapshot.values["categories"])
        self._summary.texts = {code: text.encode(*ENCODING) for code, text in texts.items()}
        self._summary.changes = tuple(Change(*fields) for fields in snapshot.values["changes"])

    def _absorb(self, other: DensityDrift) -> None:
        summary, theirs = self._summary, other._summary
        if other.n_events:
            summary.texts = summary.texts | theirs.texts
            summary.changes = () if summary.clock.events else theirs.changes
        super()._absorb(other)
