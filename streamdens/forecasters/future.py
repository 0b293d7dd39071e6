"""The steps to come: their positions, their times and their distributions."""

from __future__ import annotations

import datetime as dt
import math

import numpy as np

from streamdens.compiled.fields import Ints, Table
from streamdens.events import times
from streamdens.events.calendars import Calendar
from streamdens.forecasters.errors import LEVELS
from streamdens.forecasters.series import Series
from streamdens.forecasters.steps import walls_after
from streamdens.forecasters.stream import BAND, CHANCE, MEAN, MEDIAN, SPREAD, Stream
from streamdens.regressors.distribution import TargetDistribution
from streamdens.regressors.tabulated import TabulatedDistribution

_FEW = 10  # errors, whose quantiles are taken to be half as far out as they should be
_YOUTH = 3.0  # a spread's square grows by so many times the lead over the series' length
_UNSURE = 0.5  # of the drift over a lead that is as long as the series


def positions_ahead(stream: Stream, calendar: Calendar, horizon: int) -> Ints:
    """Steps shorter than a day are even in time, so they skip or repeat an hour with the clocks."""
    positions, timeline = np.empty(horizon, np.int64), stream.timeline
    stream.write_positions(positions)
    if _follows_clocks(stream, calendar) and horizon:
        instants = timeline.wall - timeline.offset + np.arange(1, horizon + 1) * timeline.step
        instants = instants.clip(max=times.LAST_SECOND)
        last = float(instants[-1])
        if calendar.read(last)[1] - last != timeline.offset or last - instants[0] > times.WEEK:
            changes = calendar.read_many(instants)[1] - instants - timeline.offset
            positions += np.rint(changes / timeline.step).astype(np.int64)
    return positions


def _follows_clocks(stream: Stream, calendar: Calendar) -> bool:
    is_short = calendar.zone is not None and 0 < stream.timeline.step < times.DAY
    return is_short and not stream.series.hours.needed


def times_at(
    stream: Stream, calendar: Calendar, positions: Ints, is_past: bool = False
) -> list[dt.datetime | None]:
    """Return the times of steps that have been, or that `write_positions` has given."""
    timeline, step = stream.timeline, stream.timeline.step
    if not step:
        return [None] * len(positions)
    counts = (positions - timeline.position(timeline.wall)).tolist()
    walls = walls_after(timeline.wall, counts, step)
    if calendar.zone is None:
        offset, shift = (times.NAIVE, 0.0) if timeline.is_naive else (timeline.offset,) * 2
        return [times.join(wall - shift, offset) for wall in walls]
    if _follows_clocks(stream, calendar) and not is_past:
        return [times.join(wall - timeline.offset, 0).astimezone(calendar.zone) for wall in walls]
    return [times.join(wall).replace(tzinfo=calendar.zone) for wall in walls]


def distributions(stream: Stream, answers: Table) -> list[TargetDistribution]:
    series = stream.series
    if stream.is_intermittent():
        quantiles = stream.intermittent.quantiles(answers[MEAN], answers[CHANCE], LEVELS)
    else:
        quantiles = _quantiles(series, answers)
    floor, count = -math.inf if series.guesses.is_signed else 0.0, series.bands.errors.counts[0]
    return [
        TabulatedDistribution(mean, int(count), LEVELS, values, floor)
        for mean, values in zip(answers[MEAN].tolist(), quantiles, strict=True)
    ]


def _quantiles(series: Series, answers: Table) -> Table:
    """A young series has seen few of its own long errors, and those alike, so it gets wider."""
    errors, below = series.bands.errors, answers[BAND].astype(np.intp)
    above, share = np.ceil(answers[BAND]).astype(np.intp), (answers[BAND] - below)[:, None]
    tables, leads = errors.quantiles(), np.arange(1, answers.shape[1] + 1)
    standard = np.maximum.accumulate((1 - share) * tables[below] + share * tables[above], axis=1)
    age = max(errors.counts[0], _FEW)
    youth = np.minimum(leads / age, 1)
    spreads = answers[SPREAD] * np.sqrt(1 + _YOUTH * youth) * (1 + (_FEW / age) ** 2)
    spreads = np.hypot(spreads, _UNSURE * series.guesses.trend.drift * leads * youth**2)
    return answers[MEDIAN, :, None] + spreads[:, None] * standard


def nothing_learnt(horizon: int) -> list[TargetDistribution]:
    return [TabulatedDistribution(0.0, 0, np.empty(0), np.empty(0))] * horizon
