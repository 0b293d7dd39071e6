"""Measurements that only ever move one way: counters, straight lines, serial numbers and clocks."""

from __future__ import annotations

import math

from streamdens.compiled.binding import inner
from streamdens.compiled.fields import Floats, Ints, saved
from streamdens.compiled.jit import compiled
from streamdens.compiled.state import State
from streamdens.events.times import DAY, NO_TIME

_MOVES = 6.0  # one way, which make a counter, and which make up for one restart
_AGAINST = 50.0  # moves, which make up for one the other way
_REMEMBERED = 1000.0  # moves
_EVEN = 0.9  # the share of a serial number's rises that equal the one before
_UNIX_TIMES = (1e9, 4e9)  # the years 2001 to 2096


class Counters(State):
    """Turns such a measurement into its rate: for each second, or for each event without times."""

    is_counter: Ints = saved("counters.is_counter", "features", low=0, high=1)
    last: Floats = saved("counters.last", "features", fill=math.nan)
    instant: Floats = saved("counters.instant", "features", fill=NO_TIME)
    step: Floats = saved("counters.step", "features")
    rate: Floats = saved("counters.rate", "features")
    rises: Floats = saved("counters.rises", "features", low=0)
    even_rises: Floats = saved("counters.even_rises", "features", low=0)
    falls: Floats = saved("counters.falls", "features", low=0)
    restarts: Floats = saved("counters.restarts", "features", low=0)

    @inner
    def reading(self, j: int, value: float, instant: float) -> float:
        """Return what is to be judged: the value, its rate, or NaN for nothing."""
        if _is_clock(value, instant, self.is_counter[j] > 0):
            return math.nan
        if not self.is_counter[j]:
            return value
        step, wait = value - self.last[j], instant - self.instant[j]
        if wait <= 0 or self._is_restart(j, value):
            return math.nan
        is_serial = self.even_rises[j] > _EVEN * self.rises[j] and self.step[j] % 1 == 0
        if self.rate[j] and (self._is_even(j, step) or (is_serial and step > 0 < self.rate[j])):
            return self.rate[j]
        return step if math.isnan(wait) else step / max(wait, 1e-6)

    @inner
    def _is_restart(self, j: int, value: float) -> bool:
        return 0 <= value < self.last[j] / 2 and self.rises[j] > self.falls[j]

    @inner
    def _is_even(self, j: int, step: float) -> bool:
        return abs(step - self.step[j]) <= 1e-14 * abs(self.last[j])

    @inner
    def learn(self, j: int, value: float, instant: float) -> bool:
        """Learn a value, and tell whether that has changed what is judged."""
        if instant < self.instant[j] and instant > self.instant[j] - DAY:
            return False
        step, rate = value - self.last[j], self.reading(j, value, instant)
        if self._is_restart(j, value):
            self.restarts[j] += 1
        elif not math.isnan(step):
            self.rises[j] += step > 0
            self.falls[j] += step < 0
            self.even_rises[j] += step > 0 and self._is_even(j, step)
            self.step[j] = step
        if self.is_counter[j] and not math.isnan(rate):
            self.rate[j] = rate
        self.last[j], self.instant[j] = value, instant
        if self.rises[j] + self.falls[j] > _REMEMBERED:
            self.rises[j], self.even_rises[j] = self.rises[j] / 2, self.even_rises[j] / 2
            self.falls[j], self.restarts[j] = self.falls[j] / 2, self.restarts[j] / 2
        most, least = max(self.rises[j], self.falls[j]), min(self.rises[j], self.falls[j])
        was_counter = self.is_counter[j]
        self.is_counter[j] = most >= max(_MOVES, _AGAINST * least + _MOVES * self.restarts[j])
        return self.is_counter[j] != was_counter


@compiled
def _is_clock(value: float, instant: float, is_counter: bool) -> bool:
    """Tell whether a value is a Unix time, in any unit: near the event's, if that has one."""
    for unit in 1.0, 1e3, 1e6, 1e9:
        if _UNIX_TIMES[0] < value / unit < _UNIX_TIMES[1]:
            return is_counter if math.isnan(instant) else abs(value / unit - instant) < 2 * DAY
    return False
