"""A watch and a series detector, which take an event together in one compiled call."""

from __future__ import annotations

import math

from streamdens.anomaly.series.novelty import EVEN_ODDS, Novelty
from streamdens.anomaly.watch.bands import WARM_UP
from streamdens.anomaly.watch.judges import ECHO
from streamdens.anomaly.watch.verdicts import (
    DEPTH,
    HAS_SETTLED,
    HEARD,
    HIGH,
    IS_ABSENT,
    IS_STRANGE,
    LOW,
    RARITY,
    SIDE,
    SILENT_FOR,
    SIZE,
    VALUE,
    score_of,
)
from streamdens.anomaly.watch.watch import Watch
from streamdens.compiled.arithmetic import clip, fill
from streamdens.compiled.binding import inner, method
from streamdens.compiled.fields import Floats, Table, part
from streamdens.compiled.objects import Object
from streamdens.compiled.state import State
from streamdens.compiled.threads import threaded
from streamdens.events.features import Kind
from streamdens.events.times import NO_TIME
from streamdens.summaries.summary import ANY_KEYS

# What came of an event. Only the first three were learnt. A steady one goes on with a departure,
# and says nothing new of it.
CALM, STEADY, NOTABLE, EMPTY, UNREAD = range(5)

_NOVEL = EVEN_ODDS * math.sqrt(99)  # the strangeness that the detector scores 0.99
_LARGEST = 1e100  # so that squares stay finite
_STALE = 4.0  # mean waits, after which the last values say little about the next


class Panel(State):
    """Holds nothing of its own. The event is in the detector's row."""

    watch: Watch = part()
    novelty: Novelty = part()

    @method
    def take(self, x: Object, spare_keys: int, instant: float, wall: float, least: float) -> int:
        """Judge and learn an event. A value departs if it is strange, or rarer than `least`."""
        watch, novelty = self.watch, self.novelty
        if len(novelty.row) != len(watch.verdicts) or not novelty.take_event(x, spare_keys):
            return UNREAD
        if not novelty.clip_row():
            return EMPTY
        self._judge(instant, wall, True)
        watch.tick(instant, wall)
        is_notable = watch.silence > 0 or watch.is_doubted or novelty.needs_maintenance()
        outcome = NOTABLE if is_notable else CALM
        for j in range(len(watch.verdicts)):
            self._count_arrival(j, watch.verdicts[j])
            outcome = max(outcome, self._outcome(j, watch.verdicts[j], least))
        return outcome

    @inner
    def _outcome(self, j: int, verdict: Floats, least: float) -> int:
        """Compare a verdict with the measurement's last ones."""
        moods, highs = self.watch.moods, self.watch.highs[j]
        if verdict[IS_ABSENT]:
            return NOTABLE if verdict[SILENT_FOR] else CALM
        departs = verdict[IS_STRANGE] > 0 or max(verdict[RARITY], verdict[SIZE]) > least
        mood = 4 * int(verdict[DEPTH]) + departs * int(2 + verdict[SIDE])
        is_news = mood != moods[j] or verdict[HAS_SETTLED] > 0
        if is_news:
            moods[j] = mood
            fill(highs, 0.0)
        if departs:
            distance = abs(verdict[VALUE] - (verdict[LOW] + verdict[HIGH]) / 2)
            for k in range(3):
                figure = (verdict[RARITY], verdict[SIZE], distance)[k]
                if figure > highs[k]:
                    is_news, highs[k] = True, figure
        return NOTABLE if is_news else STEADY if mood else CALM

    @method
    def score_event(self, x: Object, instant: float, wall: float) -> float:
        """Return the score of `x`, or NaN if it must be read in Python."""
        if not self.novelty.take_event(x, ANY_KEYS):
            return math.nan
        self.novelty.clip_row()
        return score_of(self._judge(instant, wall, False))

    @threaded
    def score_block(self, rows: Table, instants: Floats, walls: Floats, out: Floats) -> None:
        for i in range(len(out)):
            self.novelty.take_row(rows, i)
            self.novelty.clip_row()
            out[i] = score_of(self._judge(instants[i], walls[i], False))

    @inner
    def _judge(self, instant: float, wall: float, learns: bool) -> float:
        """Fill the verdicts, and return the highest rarity."""
        watch, novelty, highest = self.watch, self.novelty, 0.0
        time = instant if novelty.is_in_utc else wall
        is_doubted, watch.judges.bands.step = watch.doubts(instant), watch.stream.mean[0]
        is_stale = is_doubted or instant - watch.stream.last[0] > _STALE * watch.stream.mean[0] > 0
        for j in range(len(watch.verdicts)):
            verdict = watch.verdicts[j]
            fill(verdict, 0.0)
            verdict[VALUE] = verdict[LOW] = verdict[HIGH] = math.nan
            verdict[IS_ABSENT] = math.isnan(novelty.row[j])
            if not verdict[IS_ABSENT] and novelty.reader.kinds[j] != Kind.CATEGORY:
                own = (NO_TIME, NO_TIME) if is_doubted else (instant, time)
                novelty.row[j] = self._judge_number(j, own[0], own[1], is_stale, learns)
        novelty.score(time)
        for j in range(len(watch.verdicts)):
            verdict, strangeness = watch.verdicts[j], novelty.by_feature[j] / _NOVEL
            if not math.isnan(verdict[VALUE]):
                watch.judges.hear_novelty(j, strangeness, learns, verdict)
            elif watch.events >= WARM_UP:
                verdict[RARITY] = strangeness
            highest = max(highest, verdict[RARITY])
        if learns:
            novelty.learn(0, 1.0, time)
        return highest

    @inner
    def _judge_number(
        self, j: int, instant: float, time: float, is_stale: bool, learns: bool
    ) -> float:
        """Return what the detector should see of a value. That is nothing of a counter."""
        counters, judges, verdict = self.watch.counters, self.watch.judges, self.watch.verdicts[j]
        unit = self.watch.units.of(j, self.novelty.row[j], judges.bands.count[j] < WARM_UP)
        if learns and self.watch.units.learn(j, self.novelty.row[j], unit):
            judges.bands.restart(j)
        raw, shown = clip(self.novelty.row[j] / unit, -_LARGEST, _LARGEST), math.nan
        value, echo = counters.reading(j, raw, instant), judges.echo[j]
        if not math.isnan(value):
            judges.echo[j] = ECHO if is_stale else echo
            is_zoned = self.watch.is_zoned and not self.novelty.is_in_utc
            judges.judge(j, value, time, is_zoned, verdict)
            if not counters.is_counter[j]:
                shown = self.novelty.row[j]
            if learns:
                judges.learn(j, value, time, verdict)
            else:
                judges.echo[j] = echo
            for k in VALUE, LOW, HIGH:
                verdict[k] *= unit
        if learns and counters.learn(j, raw, instant):
            judges.bands.restart(j)
        return shown

    @inner
    def _count_arrival(self, j: int, verdict: Floats) -> None:
        watch, waits = self.watch, self.watch.waits
        if not verdict[IS_ABSENT]:
            waits.arrive(j, watch.events, watch.stream.last[0])
        elif self.novelty.reader.kinds[j] != Kind.CATEGORY:
            wait = watch.events - waits.last[j]
            verdict[SILENT_FOR] = wait if wait > waits.limit(j) else 0.0
        verdict[HEARD] = waits.count[j]
