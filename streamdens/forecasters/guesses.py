"""The simple forecasts of one step, for a blend to weigh."""

from __future__ import annotations

import math

from streamdens.compiled.arithmetic import clip, fill
from streamdens.compiled.binding import inlined, inner
from streamdens.compiled.fields import Floats, Ints, cached, fixed, part, saved
from streamdens.compiled.jit import compiled
from streamdens.forecasters.analogs import Analogs
from streamdens.forecasters.cycles import Cycles, Profile
from streamdens.forecasters.history import History
from streamdens.forecasters.levels import Levels
from streamdens.forecasters.noise import Noise
from streamdens.forecasters.plan import Plan, Sized
from streamdens.forecasters.trends import Trend

SIGNS = 7  # of how far off a forecast may be
# For each guess of the levels, of a cycle and of the history: whether it follows the level.
_FOLLOW_LEVELS, _FOLLOW_CYCLE, _FOLLOW_HISTORY = [1, 1, 0, 0], [0, 0, 1, 1, 0, 1], [0, 1, 1, 0]
_OF_LEVELS, _OF_CYCLE, _OF_HISTORY = map(len, (_FOLLOW_LEVELS, _FOLLOW_CYCLE, _FOLLOW_HISTORY))
_TURNS = 3  # of the last cycle, of which the median is taken
_RATIO_PRIOR, _MOST_RATIO = 0.05, 5.0
_MOST_SPREADS = 4.0
_DRIFTING = 4  # beyond one such part of the history, only a trend goes on, and no mere drift
_HELD, _UNHELD, _DISTANCE_RATE = 5.0, 32, 0.005  # usual distances, and values before that applies


class Guesses(Sized):
    """All that is remembered of a series, and the guesses that follow from it.

    `make` leaves the plainest forecast in `base`: the usual value, moved to the present level and
    along the trend. In `row` it leaves the guesses' differences from that, and then corrections
    that are no forecasts by themselves, such as the drift.

    A guess that does not follow the level is held within several times its usual distance from the
    base. So after a jump, all move. The last correction undoes that, where jumps prove not to last.
    """

    history: History = part()
    cycles: Cycles = part()
    levels: Levels = part()
    trend: Trend = part()
    noise: Noise = part()
    analogs: Analogs = part()
    is_signed: bool = saved("guesses.is_signed")  # whether it has ever been negative

    distances: Floats = saved("guesses.distances", "guesses", low=0)

    count: int = fixed()  # of the guesses, which come first in a row
    main: int = fixed()  # the cycle that the base follows, or -1
    follows: Ints = cached("guesses")  # whether a guess moves with the present level by itself
    base: float = cached()
    row: Floats = cached("guesses")
    signs: Floats = cached("signs")
    few: Floats = cached("purposes", "few")  # working space for medians

    def __init__(self, plan: Plan) -> None:
        n = len(plan.periods)
        count = _OF_LEVELS + (_OF_CYCLE * n + _OF_HISTORY if n else 0)
        lengths = (
            {"guesses": count + 4, "purposes": 3} if n else {"guesses": count + 2, "purposes": 0}
        )
        super().__init__(
            lengths | {"signs": SIGNS, "few": 4},
            count=count,
            main=plan.main,
            history=History(plan.room),
            cycles=Cycles(plan),
            levels=Levels(n),
            trend=Trend(),
            noise=Noise(),
            analogs=Analogs(plan),
        )

    def rebuild(self) -> None:
        n = len(self.cycles.periods)
        self.follows[: self.count] = _FOLLOW_LEVELS + _FOLLOW_CYCLE * n + _FOLLOW_HISTORY * bool(n)

    @inlined
    def is_minor(self, i: int) -> bool:
        """Tell whether a guess is from a cycle after the main one."""
        start = _OF_LEVELS + _OF_CYCLE * (self.main + 1)
        end = self.count - _OF_HISTORY
        return start < end and (start <= i < end or i == self.count - 1)

    @inlined
    def resolution(self) -> float:
        """Return the least error that is told from none."""
        return max(1e-12 * abs(self.levels.steady), 1e-300)

    @inner
    def learn(self, value: float, blip: float) -> int:
        """Learn the present value, the levels without its blip. Return `come_round`'s cycle."""
        history, cycles, levels, noise = self.history, self.cycles, self.levels, self.noise.typical
        cycles.look(history.head, levels.steady if levels.count else value, noise)
        new = cycles.come_round(history.head, value - blip)
        if new >= 0:
            cycles.look(history.head, levels.steady, noise)
        levels.learn(value - blip, cycles.profiles, noise)
        if new >= 0:
            levels.restart(new, cycles.profiles)
        cycles.learn(history.head, value, noise, False)
        history.put(history.head, value)
        self.analogs.learn(history, value, noise)
        self._learn_trend(value)
        return new

    @inlined
    def _learn_trend(self, value: float) -> None:
        """A change spans the main cycle, in whole turns of the first if it is longer."""
        history, cycles, lag = self.history, self.cycles, 1
        if self.main >= 0:
            first = cycles.periods[0]
            lag = round(first * max(round(cycles.periods[self.main] / first), 1))
            lag = lag if lag < min(history.span, len(history.values)) else 1
        change = (value - history.at(history.head - lag)) / lag
        if not math.isnan(change):
            self.trend.learn(history.head, change, lag)

    @inner
    def make(self, target: int, lead: int, is_learnt: bool) -> None:
        """Guess the value at a position, which is so many of the series' own steps ahead."""
        row, levels, n = self.row, self.levels, _OF_LEVELS
        row[0], row[1], row[2], row[3] = levels.last, levels.quick, levels.steady, levels.median
        distance = target - self.history.head
        rise = self.trend.rise(distance)
        self.base = levels.quick + rise
        if not len(self.cycles.periods):
            self.base += self.trend.slope * levels.age
        else:
            self.cycles.look(target, levels.steady, self.noise.typical)
            self.base += self.cycles.profiles[self.main, Profile.SLOW]
            self.base -= levels.quick_slow[self.main]
            for k in range(len(self.cycles.periods)):
                self._from_cycle(k, distance, rise, row[n : n + _OF_CYCLE])
                n += _OF_CYCLE
            self._from_history(target, row[n:])
            n += _OF_HISTORY
        near = min(distance, len(self.history.values) // _DRIFTING)
        row[-2] = rise + (self.trend.drift * near if not self.trend.slope else 0.0)
        row[-1] = self._hold_near_base(row[:n], abs(rise), is_learnt)

    @inlined
    def _hold_near_base(self, guesses: Floats, slack: float, is_learnt: bool) -> float:
        """Turn guesses into bounded differences, and return by how much their mean was moved."""
        rate = max(_DISTANCE_RATE, 3 / (self.levels.count + 2)) if is_learnt else 0.0
        slack = slack + self.noise.typical if self.levels.count > _UNHELD else math.inf
        moved = low = high = 0.0
        for k in range(len(self.cycles.periods)):
            scaled = guesses[_OF_LEVELS + _OF_CYCLE * (k + 1) - 1] - self.base
            low, high = scaled if scaled < low else low, scaled if scaled > high else high
        for i in range(len(guesses)):
            if math.isnan(guesses[i]):  # it has nothing to go on
                guesses[i] = 0.0
                continue
            difference = guesses[i] - self.base
            is_free = self.follows[i] or not self.distances[i]
            most = math.inf if is_free else _HELD * self.distances[i] + slack
            guesses[i] = clip(difference, low - most, high + most)
            moved += difference - guesses[i]
            share = rate if self.distances[i] or not is_learnt else 1.0
            self.distances[i] += share * (abs(guesses[i]) - self.distances[i])
        return 2 * moved / len(guesses)

    @inlined
    def _from_cycle(self, k: int, distance: int, rise: float, out: Floats) -> None:
        levels, profiles = self.levels, self.cycles.profiles[k]
        if not self.cycles.has_level[k]:
            fill(out, math.nan)
            return
        out[0], out[1] = profiles[Profile.LATEST], profiles[Profile.FAST]
        out[2] = profiles[Profile.FAST] + (levels.last - levels.last_fast[k])
        out[3] = profiles[Profile.SMOOTH] + (levels.quick + rise - levels.quick_smooth[k])
        out[4] = profiles[Profile.SLOW] + (levels.steady - levels.steady_slow[k])
        # The fast means rise by themselves within a turn.
        period = self.cycles.periods[k]
        rise = self.trend.rise(period * math.floor((distance - 1) / period))
        out[5] = profiles[Profile.FAST] + (levels.quick + rise - levels.quick_fast[k])
        if not self.is_signed:  # its cycles may grow and shrink with it
            prior = _RATIO_PRIOR * abs(self.cycles.levels[0]) + self.resolution()
            expected = max(levels.quick_fast[k], 0.0) + prior
            coming = levels.quick + rise + prior
            ratio = clip(coming / expected, 0.0, _MOST_RATIO)
            out[5] = profiles[Profile.FAST] * ratio + max(coming - ratio * expected, 0.0)

    @inner
    def _from_history(self, target: int, out: Floats) -> None:
        history, cycles, levels = self.history, self.cycles, self.levels
        spread = cycles.usual_spread(target, self.noise.typical) + self.resolution()
        out[0], out[1], out[2] = self.analogs.guess(history, cycles, target, levels.last, spread)
        out[3], out[5] = self._turns_ago(target)
        # How far from the usual the series was at this point of the first cycle, the last time.
        period = cycles.periods[0]
        then = target - round(period * math.ceil((target - history.head) / period))
        departure = history.at(then) - cycles.usual(then, levels.steady)
        most = _MOST_SPREADS * spread
        out[4] = 0.0 if math.isnan(departure) else clip(departure, -most, most)

    @inner
    def _turns_ago(self, target: int) -> tuple[float, float]:
        """Return the median at this point in the last cycle's latest turns, and how it stood out.

        With a week and a year, they fall on the target's weekday, as most holidays do.
        """
        history, values, bumps, around = self.history, self.few[0], self.few[1], self.few[2]
        first, last = self.cycles.periods[0], self.cycles.periods[-1]
        start = math.ceil((target - history.head) / last)
        for i in range(_TURNS):
            then = target - round(first * round(last * (start + i) / first))
            values[i], bumps[i] = history.at(then), math.nan
            if self.cycles.is_chained[-1]:
                for j, turns in enumerate((-2, -1, 1, 2)):
                    around[j] = history.at(then + round(first * turns))
                bumps[i] = values[i] - _median(around)
        bump = _median(bumps[:_TURNS])
        return _median(values[:_TURNS]), 0.0 if math.isnan(bump) else bump

    @inner
    def read_signs(self, median: float, favours: Floats) -> None:
        """Fill `signs` for a blend of the guesses at hand, given its median and plain weights."""
        signs, noise, spread = self.signs, self.noise, self.cycles.spread
        signs[0], signs[1], signs[2], signs[6] = noise.quick, noise.typical, 0.0, 0.0
        for i in range(self.count):  # how far all the guesses disagree, and the best ones
            distance = abs(self.base + self.row[i] - median)
            signs[2] += 0.0 if self.is_minor(i) else distance / self.count
            signs[6] += distance * favours[i]
        signs[3] = spread[0] if len(spread) else noise.typical
        signs[4] = spread[-1] if len(spread) else noise.typical
        signs[5] = noise.recent
        if not self.is_signed:  # errors may grow with the value
            level = abs(self.levels.steady) + noise.recent + self.resolution()
            signs[5] *= median / level


@compiled
def _median(values: Floats) -> float:
    """Return the median of the few values that are not NaN, and spoil the array."""
    n = 0
    for i in range(len(values)):
        value, place = values[i], n
        if not math.isnan(value):
            while place and values[place - 1] > value:
                values[place] = values[place - 1]
                place -= 1
            values[place] = value
            n += 1
    return (values[(n - 1) // 2] + values[n // 2]) / 2 if n else math.nan
