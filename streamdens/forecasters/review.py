"""The rare work of a forecaster: more room, another step, other seasons, a jump, and merging.

Each ends the same way. A new `Series` is made for the new plan, and learns the history again.
"""

from __future__ import annotations

import numpy as np

from streamdens.compiled.fields import Floats, Ints
from streamdens.forecasters.bounds import are_believable
from streamdens.forecasters.intermittent import Intermittent
from streamdens.forecasters.jumps import FEWEST_BEFORE, Jump, find_jump
from streamdens.forecasters.plan import MOST_ROOM, Plan, is_multiple
from streamdens.forecasters.seasons import FEWEST_VALUES, find_other_season, find_seasons
from streamdens.forecasters.series import Series
from streamdens.forecasters.steps import find_step
from streamdens.forecasters.stream import Stream
from streamdens.forecasters.timeline import NONE_READY, RECENT, Timeline

Past = tuple[Ints, Floats]  # positions in order, and their values

_SAME_STEP, _OTHER_STEP = 1e-4, 0.3  # in ln seconds: for a young series, and for an older one
_FIRST_TIMED_SEARCH = 48  # events


def reviewed(stream: Stream, has_inputs: bool = True) -> Stream:
    """Do all that is due. The stream that is returned may share parts with this one."""
    while stream.is_due:
        stream = _review(stream)
        if stream.is_intermittent():
            stream.intermittent.fit_cycles(stream.series)
        stream.release(has_inputs)
    return stream


def _review(stream: Stream) -> Stream:
    timeline, series = stream.timeline, stream.series
    plan, history = series.plan, series.guesses.history
    span, past = history.span, None
    if timeline.doubts_step or timeline.is_set_back:
        past = _on_new_grid(timeline, series)
        timeline.doubts_step = timeline.is_set_back = False
    is_moved = past is not None
    if past is not None:
        plan, span = Plan(timeline.step), _span(past[0])
    elif (ready := timeline.ready()) != NONE_READY:
        span += stream.position(ready) - history.head if span else 1
    plan = plan.with_room_for(max(span, 1))
    is_search_due = stream.events >= stream.next_search
    is_unsettled = series.can_grow or not series.bounds.is_settled
    if plan == series.plan and not (is_moved or is_search_due or stream.is_fit_due()):
        return stream
    positions, values = past or history.known()
    believed = are_believable(values) if is_unsettled else np.ones(len(values), bool)
    past = positions[believed], values[believed]
    present = () if is_moved else series.plan.periods
    own = tuple(p for p in present if p not in series.plan.calendar)
    jump = find_jump(*past, plan.periods)
    is_held = jump.position == history.jump_position or (
        jump == Jump() and np.count_nonzero(past[0] < history.jump_position) < FEWEST_BEFORE
    )
    if is_search_due:
        own = _search(plan, (past[0], jump.levelled(*past)), own)
        stream.next_search = _next_search(stream.events, plan, own)
    plan = _with_seasons(plan, own)
    is_alike = series.plan.room > 0 and plan._replace(room=series.plan.room) == series.plan
    if is_alike and is_held and not is_moved and believed.all():
        if plan != series.plan:
            series.grow(plan)
        return stream
    is_signed = series.guesses.is_signed and bool(believed.all() or (past[1] < 0).any())
    head = timeline.position(timeline.wall) if is_moved else history.head
    if not believed.all():
        _count_again(stream, past)
    return _replayed(stream, plan, past, head, is_signed)


def _next_search(events: int, plan: Plan, own: tuple[float, ...]) -> int:
    """A search costs as much as hundreds of events, so it is rarer where less is left to find."""
    if plan.step or (len(own) > 1 and is_multiple(own[1], own[0])):
        return max(events + min(2 * events, 2 * MOST_ROOM), _FIRST_TIMED_SEARCH)
    wait = min(events, MOST_ROOM) if own else min(events // 2, MOST_ROOM // 4)
    return max(events + wait, FEWEST_VALUES)


def _span(positions: Ints) -> int:
    return int(positions[-1] - positions[0]) + 1 if len(positions) else 0


def _search(plan: Plan, past: Past, present: tuple[float, ...]) -> tuple[float, ...]:
    positions, values = past
    if len(values) < (_FIRST_TIMED_SEARCH // 2 if plan.step else FEWEST_VALUES):
        return ()
    is_recent = positions > positions[-1] - plan.room
    laid_out = np.full(_span(positions[is_recent]), np.nan)
    laid_out[positions[is_recent] - positions[is_recent][0]] = values[is_recent]
    if not plan.step:
        return find_seasons(laid_out, present)
    calendar = plan._replace(room=plan.most_room).calendar
    return find_other_season(laid_out, calendar, present)


def _with_seasons(plan: Plan, own: tuple[float, ...]) -> Plan:
    """A season of its own goes after the calendar's, unless those hold it or are beyond reach."""
    calendar = plan.calendar
    is_first = bool(own and calendar) and (
        is_multiple(calendar[0], own[0]) or calendar[0] > plan.room
    )
    return plan._replace(periods=own + calendar if is_first else calendar + own)


def _on_new_grid(timeline: Timeline, series: Series) -> Past | None:
    """If the recent times show another step, take that, and return the past as it lies on it."""
    (walls, values), old = timeline.recent(), timeline.step
    step, is_regular = find_step(walls)
    is_young, older = timeline.count <= RECENT, _walls_of(timeline, series)
    if not step:
        return None
    if old and not (is_young and timeline.is_set_back):
        change = abs(np.log(step / old))
        if change < _SAME_STEP if is_young else change < _OTHER_STEP or not is_regular:
            return None
    timeline.take_step(step, walls)
    positions, is_known = timeline.positions(walls), ~np.isnan(values)
    if old and not is_young:
        earlier = _resampled(timeline, *older, before=positions[0])
    else:  # any events before these had no times, and were a step each
        untimed = older[1][: max(len(older[1]) - min(timeline.count, RECENT), 0)]
        earlier = positions[0] - np.arange(len(untimed), 0, -1), untimed
    return _joined(earlier, (positions[is_known], values[is_known]))


def _walls_of(timeline: Timeline, series: Series) -> tuple[Floats, Floats, float]:
    positions, values = series.guesses.history.known()
    return timeline.phase + positions * timeline.step, values, timeline.step


def _resampled(timeline: Timeline, walls: Floats, values: Floats, step: float, before: int) -> Past:
    """Lay values with another step on the timeline's grid, up to a position. Gaps stay gaps."""
    positions = np.arange(before - MOST_ROOM, before)
    if not len(walls):
        return positions[:0], values
    wanted = timeline.phase + positions * timeline.step
    nearest = np.searchsorted(walls, wanted - step / 2).clip(max=len(walls) - 1)
    is_near = np.abs(walls[nearest] - wanted) <= step / 2
    is_same_grid = step == timeline.step
    found = values[nearest] if is_same_grid else np.interp(wanted, walls, values)
    return positions[is_near], found[is_near]


def _joined(first: Past, second: Past) -> Past:
    positions, values = np.r_[first[0], second[0]], np.r_[first[1], second[1]]
    order = np.argsort(positions, kind="stable")
    return positions[order].astype(np.int64), values[order]


def _count_again(stream: Stream, past: Past) -> None:
    stream.intermittent = Intermittent(columns := len(stream.effects.sources))
    stream.intermittent.replay(*past, np.zeros(columns))


def _replayed(stream: Stream, plan: Plan, past: Past, head: int, is_signed: bool) -> Stream:
    series = Series(plan, stream.series.seed)
    series.guesses.is_signed = is_signed
    history, jump = series.guesses.history, find_jump(*past, plan.periods)
    history.jump_position, history.jump_gain, history.jump_shift = jump
    series.replay(past[0], jump.levelled(*past), head)
    bounds, old = series.bounds, stream.series.bounds
    bounds.doubts = old.doubts
    if bounds.count and bounds.low == bounds.high:  # or each rare value would be doubted anew
        bounds.low, bounds.high = min(old.low, bounds.low), max(old.high, bounds.high)
    return Stream(
        timeline=stream.timeline,
        effects=stream.effects,
        series=series,
        intermittent=stream.intermittent,
        events=stream.events,
        next_search=stream.next_search,
    )


def merged(earlier: Stream, later: Stream) -> Stream:
    """Return `later` with the history of both. Without times, one series follows the other."""
    timeline, series = later.timeline, later.series
    own, (positions, values) = (
        series.guesses.history.known(),
        earlier.series.guesses.history.known(),
    )
    history = series.guesses.history
    if timeline.step and earlier.timeline.step:
        other = _resampled(timeline, *_walls_of(earlier.timeline, earlier.series), history.head + 1)
    else:
        end = earlier.series.guesses.history.head
        other = positions - end + history.head - history.span, values
    past = _joined(other, own)
    later.events = later.next_search = earlier.events + later.events
    plan = series.plan.with_room_for(max(_span(past[0]), 1))
    plan = _with_seasons(plan, tuple(p for p in plan.periods if p not in series.plan.calendar))
    is_signed = series.guesses.is_signed or earlier.series.guesses.is_signed
    if not len(later.effects.sources):  # whose effects the history does not hold
        _count_again(later, past)
    stream = _replayed(later, plan, past, history.head, is_signed)
    stream.is_due = True
    return reviewed(stream)
