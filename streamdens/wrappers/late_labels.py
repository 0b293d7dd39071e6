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
from streamdens.events.values import check_id, event_weight, show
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
    age counts from the event, not from its label. Labels that come between two answers are
    learnt in the order of their events, so they may come in any order.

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
        The label that an expired event is learnt with. None drops it. Until a classifier has met
        this class, `answer_one` gives it the share of events that have had no label.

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
        self._in_hand: tuple[Pending, Model, int] | None = None
        self._is_bare = not issubclass(type(model), Composite)
        self._is_timed = isinstance(wait, dt.timedelta) or model._is_timed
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
        model = self._model
        with self._lock, model._lock:
            if self._undo is not None or self._in_hand is not None:
                self._recover()
            if type(id) is not str and type(id) is not int:
                check_id("the ID", id)
            join, time = self._join, math.nan
            # Where nothing comes before it, the answer itself checks the event, in less time.
            if is_checked := bool(t is not None or self._is_timed or join.due or id in join.events):
                time = self._check_event(x, t)
                is_repeated = join.is_waiting(id)
                self._learn_due()
                if is_repeated:
                    return self._with_default(model.predict_proba_one(x))
            answer, ticket = model._answer(x, is_checked)
            if self.default is not None:
                answer = self._with_default(answer)
            note = self._observer and self._observer.note(answer)
            event = Pending(join.answered + 1, id, {**x}, time, ticket, note)
            if join.seconds is not None:
                join.note_time(event)
            if id in join.early:
                join.hold_labelled(event)
                self._report(event, event.y)
                self._learn_due()
            else:
                join.events[id], join.answered = event, event.number
            if self.wait is not None or len(join.events) + len(join.early) > join.capacity:
                self._expire(time)
            return answer

    def label_one(self, id: Hashable, y: Any, w: float = 1.0) -> None:
        """Give an event its label, and its weight. A label that outruns its event waits for it."""
        with self._lock:
            if self._undo is not None or self._in_hand is not None:
                self._recover()
            if type(id) is not str and type(id) is not int:
                check_id("the ID", id)
            join = self._join
            event, model = join.events.get(id), self._model
            if event and self._is_bare and not join.due and id == next(iter(join.events)):
                self._learn(event, model, event.x, y, w)  # as most labels come, in order
            else:
                w, is_new = event_weight(w), model._check_target(y, self._new_labels)
                if (event := join.label(id, y, w)) and is_new:
                    self._new_labels.append(y)
                while oldest_due := join.oldest_if_due():
                    self._learn_or_drop(oldest_due)
            if event and self._observer:
                self._report(event, y)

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

    def _with_default(self, answer: Any) -> Any:
        """Give the default the share of events that have no label, until the model has met it.

        Before the first event expires, a model that has met only frauds would call all fraud.
        """
        if self.default is None or type(answer) is not dict or not answer or self.default in answer:
            return answer
        counts = self._join.counts()
        if not (unlabelled := counts["waiting"] + counts["expired"]):
            return answer
        share = unlabelled / (unlabelled + counts["learnt"])
        return {y: p * (1 - share) for y, p in answer.items()} | {self.default: share}

    def _check_event(self, x: Event, t: Any) -> float:
        time = self._model._check_event(x, t)
        if self._join.seconds is not None and math.isnan(time):
            raise ValueError("wait is a timedelta, so each event needs a time: pass t")
        return time

    def _expire(self, time: float) -> None:
        join = self._join
        while event := join.next_to_expire(time):
            if self.default is None:
                event.is_expired = True
                join.release(event)
            else:
                join.due.append(event)
                event.is_expired, event.y = True, self.default
                self._report(event, event.y)
                self._learn_due()

    def _learn_due(self) -> None:
        if self._join.due:
            for event in self._join.due_in_order():
                self._learn_or_drop(event)
            self._join.due, self._new_labels = [], []

    def _learn_or_drop(self, event: Pending) -> None:
        try:
            learner, x = self._model._learner_for(event.x)
            self._learn(event, learner, x, event.y, event.w)
        except (ValueError, TypeError, Warning) as error:  # it clashes with one learnt since
            event.is_expired = True
            self._join.release(event)
            self._warn_once(RefusedEventWarning, f"event {show(event.id)} is dropped: {error}")

    def _learn(self, event: Pending, learner: Any, x: Event, y: Any, w: float) -> None:
        """This is `_in_step_with`, without the cost of its closures."""
        self._in_hand = event, learner, learner._summary.clock.events
        try:
            learner._learn(x, y, w, event.time if event.time == event.time else None, event.ticket)
        except BaseException:
            self._recover()
            raise
        del self._join.events[event.id]
        self._join.expired += event.is_expired
        self._in_hand = None

    def _recover(self) -> None:
        super()._recover()
        if self._in_hand:
            event, learner, before = self._in_hand
            if learner.n_events != before:
                self._join.release(event)
            self._in_hand = None

    def _report(self, event: Pending, y: Any) -> None:
        if self._observer and event.note is not None:
            self._observer.score(event.note, y)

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
