"""Test-then-train: with each target at once, a number of events late, or later by ID."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Hashable
from typing import Any, NamedTuple

from streamdens.evaluation.scores import Scores


class Example(NamedTuple):
    """A labelled event, with what it takes to report it if the model refuses it."""

    x: dict[str, Any]
    y: Any
    w: float
    t: Any
    place: str
    text: str = ""
    """The record as it came. It is never saved, since it may hold columns that are ignored."""


class Trial:
    """Answers each event, scores the answer, and learns the event if it is `learning`."""

    def __init__(self, model: Any, scores: Scores, learning: bool = True) -> None:
        self._model, self._scores, self._learning = model, scores, learning

    def take(self, x: dict[str, Any], y: Any, w: float, t: Any) -> tuple[Any, Any]:
        """Return the answer and its note. If the event is refused, nothing has changed."""
        answer = self._model.predict_proba_one(x, t)
        if y is not None and self._learning:
            self._model.learn_one(x, y, w, t)
        note = self._scores.note(answer)
        if y is not None:
            self._scores.score(note, y)
            self._scores.learn(y)
        return answer, note


class DelayedTrial:
    """Learns event i just after event i + `delay` is answered.

    `held` has an entry for each of the latest events, with None for those that had no label. An
    example that the model refuses goes to `refuse`, and stays held if that raises.
    """

    def __init__(
        self,
        model: Any,
        scores: Scores,
        held: deque[Example | None],
        delay: int,
        refuse: Callable[[Example, Exception], None],
    ) -> None:
        self._model, self._scores, self._refuse = model, scores, refuse
        self._held, self._delay = held, delay

    def take(self, x: dict[str, Any], t: Any, example: Example | None) -> tuple[Any, Any]:
        answer = self._model.predict_proba_one(x, t)
        note = self._scores.note(answer)
        self.release(keep=self._delay - 1)
        self._held.append(example)
        if example:
            self._scores.score(note, example.y)
        return answer, note

    def release(self, keep: int) -> None:
        """Learn all that is held but for the latest events."""
        while len(self._held) > keep:
            if example := self._held[0]:
                try:
                    self._model.learn_one(*example[:4])
                    self._scores.learn(example.y)
                except (ValueError, TypeError) as reason:
                    self._refuse(example, reason)
            self._held.popleft()


class JoinedTrial:
    """Scores the answers of a `LateLabels` as their labels come, default ones included."""

    def __init__(self, late_labels: Any, scores: Scores) -> None:
        self._late, self._scores = late_labels, scores
        self._note: Any = None
        self.repeated = 0
        late_labels._observer = self

    def take(self, id: Hashable, x: dict[str, Any], t: Any) -> tuple[Any, Any]:
        self._note = None
        answer = self._late.answer_one(id, x, t)
        self.repeated += self._note is None
        return answer, self._note or self._scores.note(answer)

    def check_label(self, y: Any) -> None:
        """Raise if `label_one` would, so that an event which brings its own is refused whole."""
        self._late._check_label(y)

    def note(self, answer: Any) -> Any:
        self._note = self._scores.note(answer)
        return self._note

    def score(self, note: Any, y: Any) -> None:
        self._scores.score(note, y)
        self._scores.learn(y)
