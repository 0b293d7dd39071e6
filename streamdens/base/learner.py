"""How events get from the caller, through the checks, to a summary."""

from __future__ import annotations

import abc
import dataclasses
import numbers
from collections.abc import Hashable, Mapping
from typing import Any

from streamdens.base.arguments import with_arguments
from streamdens.base.model import Model
from streamdens.compiled.fields import Floats, Ints, Table
from streamdens.compiled.layout import Layout
from streamdens.compiled.locks import UNLOCKED
from streamdens.events import arguments
from streamdens.events.classes import Classes
from streamdens.events.features import Event, Features
from streamdens.events.reader import IN_ROW
from streamdens.events.times import NO_TIME, show_time
from streamdens.events.values import HEAVIEST, event_weight
from streamdens.exceptions import StaleEventWarning
from streamdens.summaries.summary import READ_EVENT, Summary

Block = tuple[Table, Ints, Floats, Floats]  # rows, classes, weights, times

_STALE = 20  # half-lives: an event so much older than the newest counts for a millionth of it


@with_arguments
class Learner(Model):
    """Subclasses say how to make their features, classes and summary from their arguments."""

    seed: int | None = 0
    _summary: Summary = dataclasses.field(init=False)

    def __post_init__(self) -> None:
        super().__post_init__()
        if not isinstance(self.seed, (numbers.Integral, type(None))):
            arguments.refuse("seed", self.seed, "a whole number")
        self._seed = int(self.seed or 0) % 2**63
        self._features = self._make_features()
        self._classes = self._make_classes()
        self._summary = self._make_summary()
        if (offsets := self._features.calendar.offsets) is not None:
            self._summary.reader.zone = offsets.address
        self._summary.resize(Layout())
        self._attach()

    @abc.abstractmethod
    def _make_features(self) -> Features: ...

    def _make_classes(self) -> Classes:
        return Classes()

    @abc.abstractmethod
    def _make_summary(self) -> Summary: ...

    def _attach(self) -> None:
        """Catch up with the features and classes, which have changed."""

    def _time_options(self) -> dict[str, Any]:
        """Return the arguments of `Features` that concern times. Each group adds its own."""
        return {}

    @property
    def _skips_empty(self) -> bool:
        return not self._supervised and self._features.absent is None

    @property
    def n_events(self) -> int:
        """How many events it has learnt. One of no weight does not count."""
        with self._lock:
            if self._undo is not None:
                self._recover()
            return self._summary.clock.events

    @property
    def nbytes(self) -> int:
        """The bytes that the model holds in arrays, caches included."""
        return self._summary.nbytes

    def _known_features(self) -> Features:
        return self._features

    def _recover(self) -> None:
        super()._recover()
        self._maintain()

    def _maintain(self) -> None:
        """Do the refresh or the growth that an interrupt has left due."""
        if self._summary.needs_maintenance() and not self._is_changing:
            self._atomically(self._summary.maintain)

    def _learn(self, x: Event, y: Any, w: Any, t: Any, ticket: bytes = b"") -> None:
        if type(w) is not float or not 0.0 < w <= HEAVIEST:
            w = event_weight(1.0 if w is None else w)
        try:  # even `with` would add a tenth to the time
            self._lock.acquire()
            if self._undo is not None:
                self._recover()
            time, spare_keys = NO_TIME, 0
            if t is not None or self._features.is_timed:
                time, spare_keys = self._features.time_of(x, t)
                self._check_age(time)
            try:
                label = self._classes.index[y]
            except (KeyError, TypeError):
                label = None
            left_to_do = READ_EVENT
            if label is not None and w:
                left_to_do = self._summary.learn_event(
                    x, spare_keys, label, w, time, ticket, UNLOCKED
                )
            if left_to_do == READ_EVENT:
                self._learn_unusual(x, y, w, time, ticket)
            elif left_to_do:
                self._finish(label, w, time)
        finally:
            try:  # noqa: SIM105
                self._lock.release()
            except RuntimeError:  # it was interrupted while it waited for its turn
                pass

    def _maintain_after_learning(self) -> None:
        """Do what an event that was learnt without the lock has made due, unless that is done."""
        with self._lock:
            super()._recover()
            if self._summary.only_needs_repeatable_refresh():
                self._refresh_without_copy()
            else:
                self._maintain()

    def _finish(self, label: Any, w: float, time: float) -> None:
        if self._summary.only_needs_repeatable_refresh():
            self._refresh_without_copy()
        else:
            self._atomically(self._summary.finish, label, w, time)

    def _refresh_without_copy(self) -> None:
        """Refresh with no backup. It is a transaction only to refuse a signal handler's call."""
        self._atomically(self._summary.maintain, backup=[self._close_gate])

    def _learn_unusual(self, x: Event, y: Any, w: float, time: float, ticket: bytes) -> None:
        """Check an event value by value. Then make room for whatever is new in it, and learn it."""
        self._maintain()
        row = self._features.known_values(x)
        new_features, new_values = self._features.newcomers(x)
        new_labels = self._classes.newcomers([y])

        def learn() -> None:
            self._admit(new_features, new_labels)
            self._summary.row[:], label = row + new_values, self._classes.index[y]
            if self._summary.learn_event(IN_ROW, 0, label, w, time, ticket, UNLOCKED):
                self._finish(label, w, time)

        if not w:
            return
        if new_features or new_labels:
            self._check_room(new_features)
            self._atomically(learn)
        else:
            learn()

    def _check_age(self, time: float) -> None:
        if (clock := self._summary.clock).timed and time < clock.newest and clock.events:
            self._warn_of_stale(time, clock.newest)

    def _warn_of_stale(self, time: float, newest: float) -> None:
        if newest - time > _STALE * self._summary.clock.half_life:
            self._warn_once(
                StaleEventWarning,
                f"the model has learnt an event of {show_time(newest)}, so one of "
                f"{show_time(time)} counts for almost nothing",
            )

    def _check_room(self, new: Mapping[Hashable, int]) -> None:
        """Raise unless the model can take these features, each with its kind."""
        self._features.check_room(new)
        self._summary.check_layout(self._features.layout(new))

    def _admit(self, new_features: Mapping[Hashable, int], new_labels: list[Any]) -> None:
        if not new_features and not new_labels:
            return
        self._features.admit(new_features)
        self._classes.admit(new_labels)
        self._summary.resize(self._layout(self._summary.clock.events))
        self._attach()

    def _layout(self, events: int) -> Layout:
        layout = self._features.layout()._replace(classes=len(self._classes.names))
        return layout.with_room_after(events)
