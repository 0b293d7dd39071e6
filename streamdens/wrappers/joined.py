"""A model and its join, kept in step."""

from __future__ import annotations

import datetime as dt
from collections.abc import Callable
from typing import Any, Protocol, Self

from streamdens.base.composite import Composite
from streamdens.base.model import Model
from streamdens.events import arguments
from streamdens.events.features import Event, Features
from streamdens.events.values import show
from streamdens.exceptions import RefusedEventWarning
from streamdens.storage import Snapshot
from streamdens.wrappers.join import Join
from streamdens.wrappers.pending import Pending


class Observer(Protocol):
    """Scores the answers that were given, as their labels come."""

    def note(self, answer: Any) -> Any:
        """Return what is to be kept of an answer, as plain data."""

    def score(self, note: Any, y: Any) -> None: ...


class Joined(Composite):
    """Moves the events that are due from a join to a model. The two are saved and merged as one."""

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
        self._join = self._make_join()
        self._new_labels: list[Any] = []  # of the events that are due
        self._observer: Observer | None = None
        # The event that is being learnt, its learner, and how many that had learnt before.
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
        return Join(capacity, wait)

    def _check_label(self, y: Any) -> bool:
        """Raise unless `y` could be learnt after all that are due. Tell whether it is new."""
        return self._model._check_target(y, self._new_labels)

    def _expire(self, next_to_go: Callable[[], Pending | None]) -> None:
        while event := next_to_go():
            if self.default is None:
                event.is_expired = True
                self._join.release(event)
            else:
                self._join.due.append(event)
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
            if learner is None:
                event.is_expired = True
                self._join.release(event)
            else:
                self._learn(event, learner, x, event.y, event.w)
        except (ValueError, TypeError, Warning) as error:  # it clashes with one learnt since
            event.is_expired = True
            self._join.release(event)
            self._warn_once(RefusedEventWarning, f"event {show(event.id)} is dropped: {error}")

    def _learn(self, event: Pending, learner: Any, x: Event, y: Any, w: float) -> None:
        """Do as `_in_step_with` does. Its closures would add a seventh to the model's own time."""
        self._in_hand = event, learner, learner._summary.clock.events
        try:
            learner._learn(x, y, w, event.time if event.time == event.time else None, event.ticket)
        except BaseException:
            self._release_if_learnt()
            raise
        del self._join.events[event.id]
        self._join.expired += event.is_expired
        self._in_hand = None

    def _release_if_learnt(self) -> None:
        if self._in_hand:
            event, learner, before = self._in_hand
            if learner.n_events != before:
                self._join.release(event)
            self._in_hand = None

    def _recover(self) -> None:
        super()._recover()
        self._release_if_learnt()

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
        self._new_labels = list(dict.fromkeys(event.y for event in self._join.due))

    def _absorb(self, other: Self) -> None:
        join = self._make_join()  # the old one stays as it is, to go back to
        join.restore(self._join.export())
        self._join = join
        for side in self, other:
            side._learn_due()
        super()._absorb(other)
        join.absorb(other._join)
        if join.is_overfull():
            self._learn_due()
            self._expire(join.next_surplus)
