"""Labels that come later, with only an ID."""

from __future__ import annotations

import datetime as dt
import math
from collections.abc import Hashable
from typing import Any, Protocol, Self

from streamdens.base.composite import Composite
from streamdens.base.model import Model
from streamdens.base.transactions import exclusive
from streamdens.events import arguments
from streamdens.events.features import Event, Features
from streamdens.events.values import HEAVIEST, check_id, event_weight, show
from streamdens.exceptions import RefusedEventWarning
from streamdens.storage import Snapshot
from streamdens.wrappers.join import Join
from streamdens.wrappers.pending import Pending


class Observer(Protocol):
    """Scores the answers that were given, as their labels come."""

    def note(self, answer: Any) -> Any:
        """Return what is to be kept of an answer, as plain data."""

    def score(self, note: Any, y: Any) -> None: ...


class LateLabels(Composite):
    """Joins labels to earlier events by ID, for any classifier or regressor of streamdens.

    You set no delay. The model tunes itself on what it could know when it answered, and an event's
    age counts from the event, not from its label. Labels are learnt at the next answer, in the
    order of their events, so those that come between two answers may come in any order.

    Any other method or attribute, such as `predict_one`, is that of `model`.

    Parameters
    ----------
    model
        A classifier or a regressor, or a `PerKey` of one. It learns in place.
    capacity
        How many events, and labels that outran their events, may wait. The oldest then goes.
    wait
        How long an event waits before it expires: a number of events, or a `timedelta`.
    default
        The label that an expired event is learnt with. None drops it.

    Examples
    --------
    >>> from streamdens import AdaptiveClassifier, LateLabels
    >>> payments = LateLabels(AdaptiveClassifier(), wait=2, default="honest")
    >>> for id, amount in enumerate([20, 900, 25, 30]):
    ...     answer = payments.answer_one(id, {"amount": amount})
    >>> payments.label_one(1, "fraud")
    >>> payments.counts
    {'waiting': 2, 'learnt': 1, 'expired': 1, 'unmatched': 0}
    >>> payments.model.class_counts
    {'honest': 1.0, 'fraud': 1.0}
    """

    def __init__(
        self,
        model: Any,
        capacity: int = 100_000,
        wait: int | dt.timedelta | None = None,
        default: Any = None,
    ) -> None:
        if not (issubclass(type(model), Model) and model._learns_late):
            arguments.refuse("model", model, "a classifier or a regressor of streamdens")
        self._model, self.capacity, self.wait, self.default = model, capacity, wait, default
        self._observer: Observer | None = None
        self._join = self._make_join()
        if default is not None:
            try:
                model._check_target(default, ())
            except (ValueError, TypeError) as error:
                raise ValueError(f"default is no label for this model: {error}") from None
        self.__post_init__()

    def _make_join(self) -> Join:
        wait, capacity = self.wait, arguments.count("capacity", self.capacity, high=10**9)
        if isinstance(wait, dt.timedelta):
            arguments.not_negative("wait", wait.total_seconds())
        elif wait is not None:
            wait = arguments.count("wait", wait, low=0, high=2**62)
        self._new_labels: list[Any] = []  # of the events that are due
        return Join(capacity, wait)

    def answer_one(self, id: Hashable, x: Event, t: Any = None) -> Any:
        """Return the model's `predict_proba_one(x)`, and hold the event for its label.

        An ID that is already waiting is answered again, and held once. `t` is the event's time,
        which a `wait` or a half-life in time needs.
        """
        with self._lock:
            if self._undo is not None or self._unfinished is not None:
                self._recover()
            join, model = self._join, self._model
            if type(id) is not str and type(id) is not int:
                check_id("the ID", id)
            time = model._check_event(x, t)
            if id in join.events and join.is_waiting(id):
                return self.model.predict_proba_one(x)
            if join.seconds is not None and math.isnan(time):
                raise ValueError("wait is a timedelta, so each event needs a time: pass t")
            if join.due:
                self._learn_due()
            if join.seconds is not None or join.patience is not None or join.overflow(1):
                self._expire(time, coming=id not in join.early)
            answer, ticket = model._answer(x)
            note = self._observer and self._observer.note(answer)
            join.hold(event := Pending(join.answered + 1, id, {**x}, time, ticket, note))
            if event.y is not None:
                self._report(event)
            return answer

    def label_one(self, id: Hashable, y: Any, w: float = 1.0) -> None:
        """Give an event its label, and its weight. A label that outruns its event waits for it."""
        if type(w) is not float or not 0.0 < w <= HEAVIEST:
            w = event_weight(w)
        with self._lock:
            if self._undo is not None or self._unfinished is not None:
                self._recover()
            if type(id) is not str and type(id) is not int:
                check_id("the ID", id)
            if self._model._check_target(y, self._new_labels) and id in self._join.events:
                self._new_labels.append(y)
            if (event := self._join.label(id, y, w)) and self._observer:
                self._report(event)

    @property
    @exclusive
    def model(self) -> Any:
        """The model, with every label so far learnt. To ask for it counts as an answer does."""
        self._learn_due()
        return self._model

    @property
    @exclusive
    def counts(self) -> dict[str, int]:
        """How many events are `waiting`, were `learnt` with a label that came, or have `expired`.

        `unmatched` counts the labels that have met no event: early, repeated or too late.
        """
        return self._join.counts()

    @property
    @exclusive
    def n_events(self) -> int:
        """How many events the model has learnt, with every label so far."""
        return self._model.n_events + sum(event.w > 0 for event in self._join.due_in_order())

    @property
    def features(self) -> list[Hashable]:
        """The features of `model`."""
        return self.model.features

    @property
    def nbytes(self) -> int:
        """The model's bytes, and about those of the events and labels that wait."""
        with self._lock:
            return super().nbytes + self._join.nbytes

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or not hasattr(self._model, name):
            raise AttributeError(f"{type(self).__name__!r} object has no attribute {name!r}")
        return getattr(self.model, name)

    def _expire(self, time: float, coming: int) -> None:
        join = self._join
        while event := join.next_to_expire(time, coming):
            if self.default is None:
                event.is_expired = True
                join.release(event)
            else:
                join.due.append(event)
                event.is_expired, event.y = True, self.default
                self._report(event)
                self._learn_due()

    def _learn_due(self) -> None:
        join = self._join
        for event in join.due if len(join.due) == 1 else join.due_in_order():
            if event.y is not None and join.events.get(event.id) is event:
                self._learn(event)
        join.due, self._new_labels = [], []

    def _learn(self, event: Pending) -> None:
        learner, x = self._model._learner_for(event.x)
        t = None if math.isnan(event.time) else event.time
        try:
            self._in_step_with(
                learner,
                lambda: learner._learn(x, event.y, event.w, t, event.ticket),
                lambda: self._join.release(event),
            )
        except (ValueError, TypeError, Warning) as error:  # it clashes with one that came between
            event.is_expired = True
            self._join.release(event)
            self._warn_once(RefusedEventWarning, f"event {show(event.id)} is dropped: {error}")

    def _report(self, event: Pending) -> None:
        if self._observer and event.note is not None:
            self._observer.score(event.note, event.y)

    def _known_features(self) -> Features:
        return self._model._known_features()

    def _arguments(self) -> dict[str, Any]:
        own = {"capacity": self.capacity, "wait": self.wait, "default": self.default}
        return {"model": self._model, **own}

    def _get_params(self) -> dict[str, Any]:
        return self._arguments() | {"model": (type(self._model), self._model._get_params())}

    def _snapshot(self) -> Snapshot:
        snapshot = super()._snapshot()
        snapshot.values = self._join.export()
        return snapshot

    def _restore(self, snapshot: Snapshot) -> None:
        super()._restore(snapshot)
        self._join = self._make_join()
        self._join.restore(snapshot.values)

    def _absorb(self, other: Self) -> None:
        join = self._make_join()  # the old one stays as it is, to go back to
        join.restore(self._join.export())
        self._join = join
        for side in self, other:
            side._learn_due()
        super()._absorb(other)
        join.absorb(other._join)
