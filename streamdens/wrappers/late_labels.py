"""Labels that come later, with only an ID."""

from __future__ import annotations

import math
from collections.abc import Hashable
from typing import TYPE_CHECKING, Any

from streamdens.base.transactions import exclusive
from streamdens.events.features import Event
from streamdens.events.times import NO_TIME
from streamdens.events.values import check_id, event_weight
from streamdens.wrappers.forwarding import forward
from streamdens.wrappers.joined import Joined
from streamdens.wrappers.pending import Pending


class LateLabels(Joined):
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
        How many events, and labels that outran their events, may wait. Beyond it, a fair sample
        of the events is held, and each is learnt with the weight of those that it stands for.
    wait
        How long an event waits before it expires: a number of events, or a `timedelta`. With a
        `default` and no wait, the oldest event expires when `capacity` is reached.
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
    {'fraud': 1.0, 'honest': 1.0}
    """

    def __post_init__(self) -> None:
        super().__post_init__()
        forward(self, LateLabels)

    if TYPE_CHECKING:

        def __getattr__(self, name: str) -> Any: ...

    def answer_one(self, id: Hashable, x: Event, t: Any = None) -> Any:
        """Return the model's `predict_proba_one(x)`, and hold the event for its label.

        An ID that is already waiting is answered again, and held once. `t` is the event's time,
        which a `wait` or a half-life in time needs.
        """
        model = self._model
        with self._lock, model._lock:
            if self._undo is not None or self._unfinished is not None:
                self._recover()
            if type(id) is not str and type(id) is not int:
                check_id("the ID", id)
            join, time, is_checked = self._join, NO_TIME, False
            # Where nothing comes before it, the answer itself checks the event, in less time.
            if t is not None or self._is_timed or join.due or id in join.events:
                time, is_checked = self._check_event(x, t), True
                is_repeated = join.is_waiting(id)
                self._learn_due()
                if is_repeated:
                    return self._with_default(model.predict_proba_one(x, t))
            answer, ticket = model._answer(x, is_checked, time)
            if self.default is not None:
                answer = self._with_default(answer)
            note = self._observer and self._observer.note(answer)
            event = Pending(join.answered + 1, id, {**x}, time, ticket, note)
            if join.timer:
                join.timer.start(event, join.events)
            if id in join.early and (label := join.early_label(id)):
                join.hold_labelled(event, label)
                self._report(event, event.y)
                self._learn_due()
            else:
                join.events[id], join.answered = event, event.number
            if self.wait is not None or len(join.events) + len(join.early) > join.capacity:
                self._expire(join.next_to_expire)
            return answer

    def label_one(self, id: Hashable, y: Any, w: float = 1.0) -> None:
        """Give an event its label, and its weight. A label that outruns its event waits for it."""
        with self._lock:
            if self._undo is not None or self._unfinished is not None:
                self._recover()
            if type(id) is not str and type(id) is not int:
                check_id("the ID", id)
            join = self._join
            event, model = join.events.get(id), self._model
            is_next = event and not join.due and id == next(iter(join.events))
            if event and is_next and self._is_bare and event.chance == 1.0:
                self._learn(event, model, event.x, y, w)  # as most labels come, in order
            else:
                w, is_new = event_weight(w), self._check_label(y)
                if (event := join.label(id, y, w)) and is_new:
                    self._new_labels.append(y)
                while oldest_due := join.oldest_if_due():
                    self._learn_or_drop(oldest_due)
                if join.has_overflowed:
                    self._warn_of_overflow(join)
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
        Once there has been no room for some events, `skipped` counts those.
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
            return super().nbytes + self._join.nbytes + self._owns_gone * self._gone.nbytes

    def _with_default(self, answer: Any) -> Any:
        """Give the default the share of events that have no label, until the model has met it.

        Before the first event expires, a model that has met only frauds would call all fraud.
        """
        if self.default is None or type(answer) is not dict or not answer or self.default in answer:
            return answer
        join = self._join
        if (share := 1 - join.matched / max(join.answered, 1)) <= 0 or not join.answered:
            return answer
        return {y: p * (1 - share) for y, p in answer.items()} | {self.default: share}

    def _check_event(self, x: Event, t: Any) -> float:
        time = self._model._check_event(x, t)
        if self._join.timer and math.isnan(time):
            raise ValueError("wait is a timedelta, so each event needs a time: pass t")
        return time
