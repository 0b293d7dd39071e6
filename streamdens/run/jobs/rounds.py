"""When a run tells its monitors what time it is, so that they notice a silence."""

from typing import Any

from streamdens.events.calendars import Calendar
from streamdens.events.pace import Pace
from streamdens.events.times import DAY

_ROUND = 60.0  # seconds of the stream's clock
_IDLE_ROUND = 2.0  # seconds without a record


class Rounds:
    """One for each new minute of the stream that is believed, and more while a live source idles.

    The wall clock is taken less the stream's lag, which an event shows by ending a wait. A stream
    that is over a day behind is being replayed, so its lag is known from the start.
    """

    def __init__(self, memory: dict[str, Any], calendar: Calendar) -> None:
        self._memory, self._calendar, self._pace = memory, calendar, Pace()
        if "pace" in memory:
            self._pace.set_values(memory["pace"])
        self._busy_at: float | None = None
        self._has_waited = False

    def is_due(self, t: Any, now: float | None) -> bool:
        """Take an event's time, and the wall clock's if the source is live."""
        instant, before = self._calendar.read(t)[0], self._pace.now
        self._pace.advance(instant)
        if now is not None and not self._pace.was_doubted:
            if self._has_waited or abs(now - instant) > DAY:
                self._memory["lag"] = now - instant
            else:
                self._memory["lag"] = min(self._memory.get("lag", 0.0), max(now - instant, 0.0))
        self._busy_at, self._has_waited = now, False
        is_due = instant == self._pace.now and instant // _ROUND != before // _ROUND
        if is_due:
            self._memory["pace"] = self._pace.values()
        return is_due

    def due_while_idle(self, now: float | None) -> float | None:
        """Return the stream's time by the wall clock, if a round is due."""
        if now is None or "lag" not in self._memory:
            return None
        if self._busy_at is None:
            self._busy_at = now
        if now - self._busy_at < _IDLE_ROUND:
            return None
        self._busy_at, self._has_waited = now, True
        return now - self._memory["lag"]
