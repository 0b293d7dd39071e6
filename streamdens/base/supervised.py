"""Learning with targets, which may come long after the answer."""

from __future__ import annotations

import abc
from collections.abc import Sequence
from typing import Any, Self

from streamdens.base.arguments import with_arguments
from streamdens.base.estimator import Estimator
from streamdens.events.features import Event
from streamdens.events.times import NO_TIME


@with_arguments
class Supervised(Estimator):
    """The base of the classifiers and the regressor. `LateLabels` works through these methods.

    It holds the lock for `_check_event` and `_answer`.
    """

    @abc.abstractmethod
    def predict_proba_one(self, x: Event, t: Any = None) -> Any: ...

    @property
    def _learns_late(self) -> bool:
        return True

    @property
    def _is_timed(self) -> bool:
        return self._features.is_timed

    def _check_event(self, x: Event, t: Any) -> float:
        """Raise unless `x` could be learnt now. Return its time, or NO_TIME."""
        if self._undo is not None:
            self._recover()
        features, time, spare_keys = self._features, NO_TIME, 0
        if t is not None or features.is_timed:
            time, spare_keys = features.time_of(x, t)
        if not self._summary.is_ordinary(x, spare_keys):
            self._check_features(x)
        return time

    def _check_features(self, x: Event) -> None:
        self._features.known_values(x)
        self._check_room(self._features.newcomers(x)[0])

    def _check_target(self, y: Any, coming: Sequence[Any]) -> bool:
        """Raise unless `y` could be learnt after the `coming` ones. Tell whether it is new."""
        try:
            if y in self._classes.index or y in coming:
                return False
        except TypeError:
            pass
        return bool(self._classes.newcomers([*coming, y]))

    def _answer(self, x: Event, is_checked: bool, time: float = NO_TIME) -> tuple[Any, bytes]:
        """Answer the stream's next event, and return the ticket that `_learn` takes with it."""
        answer = self._predict_under_lock(x)
        if not (ticket := self._summary.issue_ticket(is_checked, time)):
            self._check_features(x)
            ticket = self._summary.issue_ticket(True, time)
        return answer, ticket

    def _predict_under_lock(self, x: Event) -> Any:
        return self.predict_proba_one(x)

    def _learner_for(self, x: Event) -> tuple[Self, Event]:
        return self, x
