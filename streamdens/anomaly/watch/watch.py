"""All that a monitor learns beside its detector."""

from __future__ import annotations

import math

from streamdens.anomaly.watch.bands import Bands
from streamdens.anomaly.watch.counters import Counters
from streamdens.anomaly.watch.drifts import Drifts
from streamdens.anomaly.watch.judges import Judges
from streamdens.anomaly.watch.profiles import Profiles
from streamdens.anomaly.watch.repeats import Repeats
from streamdens.anomaly.watch.shifts import Shifts
from streamdens.anomaly.watch.steps import Steps
from streamdens.anomaly.watch.tails import Tails
from streamdens.anomaly.watch.units import Units
from streamdens.anomaly.watch.verdicts import Verdict
from streamdens.anomaly.watch.waits import Waits
from streamdens.compiled.binding import inner, method
from streamdens.compiled.fields import Ints, Table, cached, fixed, part, saved
from streamdens.compiled.layout import Layout
from streamdens.compiled.state import State
from streamdens.events.calendars import time_of_day
from streamdens.events.pace import Pace
from streamdens.events.times import DAY, NO_TIME

_SHORTEST_SILENCE = 10.0  # seconds
_PLAUSIBLE = 2 * DAY  # a longer leap is not believed until further events confirm it
_HOUR = 3600.0


class Watch(State):
    """Has a column for each of a `SeriesDetector`'s features, or none for another detector."""

    is_zoned: bool = fixed()
    pace: Pace = part()
    stream: Waits = part("stream.")
    waits: Waits = part()
    units: Units = part()
    counters: Counters = part()
    judges: Judges = part()
    events: int = saved("watch.events", low=0, high=2**62)
    judged_from: int = saved("watch.judged_from", low=0, high=2**62)  # for a density detector
    # Of the last event.
    verdicts: Table = cached("features", "findings")
    moods: Ints = cached(
        "features", fill=-1
    )  # what kind of verdict each had last, if that is known
    highs: Table = cached("features", "highs")  # the highest figures since that changed
    is_doubted: bool = cached()
    silence: float = cached()  # the seconds for which the stream had been silent, if it had

    def __init__(self, is_zoned: bool) -> None:
        bands = Bands(profiles=Profiles(), shifts=Shifts())
        super().__init__(
            is_zoned=is_zoned,
            pace=Pace(),
            stream=Waits(is_stream=True),
            waits=Waits(is_stream=False),
            units=Units(),
            counters=Counters(),
            judges=Judges(
                bands=bands, steps=Steps(), drifts=Drifts(), repeats=Repeats(), tails=Tails()
            ),
        )
        self.resize(Layout())

    def dimensions(self, layout: Layout) -> dict[str, int]:
        return {"findings": len(Verdict._fields), "highs": 3}

    @inner
    def doubts(self, instant: float) -> bool:
        return abs(instant - self.pace.now) > _PLAUSIBLE and self.pace.doubts(instant)

    @method
    def silence_at(self, instant: float, wall: float) -> float:
        """Return the seconds since the last event, if that is far longer than the stream waits."""
        if not len(self.stream.last):
            return 0.0
        wait = instant - self.stream.last[0]
        # Local times that name no zone skip an hour in the small hours when summer time begins.
        is_skip = (
            0 < wait - _HOUR < 2 * self.stream.longest[0] and 1 <= time_of_day(wall) / _HOUR < 5
        )
        is_long = wait > max(self.stream.limit(0), _SHORTEST_SILENCE)
        return wait if is_long and (self.is_zoned or not is_skip) else 0.0

    @method
    def tick(self, instant: float, wall: float) -> None:
        """Count an event of the stream."""
        self.events += 1
        self.is_doubted = self.doubts(instant)
        self.pace.advance(instant)
        now = NO_TIME
        if not (self.is_doubted or math.isnan(instant)):
            now = max(instant, self.pace.now)
        self.silence = self.silence_at(now, wall)
        self.stream.arrive(0, now, now)
