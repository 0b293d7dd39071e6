"""A model and its join, kept in step."""

from __future__ import annotations

import copy
import datetime as dt
from collections.abc import Callable
from functools import partial
from typing import Any, Protocol, Self

from streamdens.base.composite import Composite
from streamdens.base.model import Model
from streamdens.events import arguments
from streamdens.events.features import Event, Features
from streamdens.events.values import HEAVIEST, show
from streamdens.exceptions import CapacityWarning, RefusedEventWarning
from streamdens.storage import Snapshot
from streamdens.wrappers import join_state
from streamdens.wrappers.join import Join
from streamdens.wrappers.pending import Pending
from streamdens.wrappers.recent_ids import RecentIds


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
        self._gone = RecentIds(arguments.count("capacity", capacity, high=10**9))
        self._owns_gone = True
        self._join = self._make_join()
        self._new_labels: list[Any] = []  # of the events that are due
        self._observer: Observer | None = None
        self._is_bare = not issubclass(type(model), Composite)
        self._is_timed = isinstance(wait, dt.timedelta) or model._is_timed
        if default is not None:
            try:
                model._check_target(default, ())
            except (ValueError, TypeError) as error:
                raise ValueError(f"default is no label for this model: {error}") from None
        self.__post_init__()

    def _make_join(self) -> Join:
        wait = self.wait
        if isinstance(wait, dt.timedelta):
            arguments.not_negative("wait", wait.total_seconds())
        elif wait is not None:
            wait = arguments.count("wait", wait, low=0, high=2**62)
        return Join(int(self.capacity), wait, self.default is not None, self._gone)

    def _share_gone(self, gone: RecentIds) -> None:
        """Leave it to a `PerKey` to remember the IDs of all its keys, and to save them."""
        self._gone, self._join.gone, self._owns_gone = gone, gone, False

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
        if self._join.has_overflowed:
            self._warn_of_overflow(self._join)

    def _warn_of_overflow(self, join: Join) -> None:
        join.has_overflowed = False
        outcome = (
            "the oldest events get the default, even if their labels are yet to come. Set a wait"
            if join.is_queue
            else "only a fair sample of the events is held. Set a shorter wait"
        )
        self._warn_once(
            CapacityWarning,
            f"{join.capacity:,} events and labels wait, which is the limit, so labels that have "
            f"met no event are dropped, and {outcome}, or raise capacity",
        )

    def _learn_due(self) -> None:
        if self._join.due:
            for event in self._join.due_in_order():
                self._learn_or_drop(event)
            self._join.due, self._new_labels = [], []

    def _learn_or_drop(self, event: Pending) -> None:
        try:
            learner, x = self._model._learner_for(event.x)
            if learner is None:
                self._join.skip(event)
            else:
                self._learn(event, learner, x, event.y, min(event.w / event.chance, HEAVIEST))
        except (ValueError, TypeError, Warning) as error:  # it clashes with one learnt since
            event.is_expired = True
            self._join.release(event)
            self._warn_once(RefusedEventWarning, f"event {show(event.id)} is dropped: {error}")

    def _learn(self, event: Pending, learner: Any, x: Event, y: Any, w: float) -> None:
        """Teach an event and release it. After an exception, it is released only if learnt."""
        before, time = learner._summary.clock.events, event.time
        self._unfinished = settle = partial(self._release_if_learnt, event, learner, before)
        try:
            learner._learn(x, y, w, time if time == time else None, event.ticket)
            self._join.release(event)
        except BaseException:
            settle()
            raise
        self._unfinished = None

    def _release_if_learnt(self, event: Pending, learner: Any, before: int) -> None:
        if learner.n_events != before:
            self._join.release(event)
        self._unfinished = None

    def _report(self, event: Pending, y: Any) -> None:
        if self._observer and event.note is not None and self._join.is_scored(event):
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
        gone = self._gone.export() if self._owns_gone else [0, b""]
        snapshot.values = join_state.export(self._join) | {"gone": gone}
        return snapshot

    def _restore(self, snapshot: Snapshot) -> None:
        super()._restore(snapshot)
        if self._owns_gone:
            self._gone = RecentIds(self.capacity)
            self._gone.restore(snapshot.values["gone"])
        self._join = join_state.restore(self._make_join(), snapshot.values)
        self._new_labels = list(dict.fromkeys(event.y for event in self._join.due))

    def _absorb(self, other: Self) -> None:
        if self._owns_gone:
            self._gone = copy.deepcopy(self._gone)
        # The old join stays as it is, to go back to.
        join = self._join = join_state.restore(self._make_join(), join_state.export(self._join))
        for side in self, other:
            side._learn_due()
        for side, beside in (self, other), (other, self):
            for event in side._join.events.values() if beside._join.answered else ():
                if self._is_bare or beside._model._has_key_of(event.x):
                    event.ticket = b""  # its model is merged, and numbers its events anew
        super()._absorb(other)
        join_state.absorb(join, other._join)
        if self._owns_gone:
            self._gone.absorb(other._gone)
        if join.is_overfull():
            self._learn_due()
            self._expire(join.next_surplus)
