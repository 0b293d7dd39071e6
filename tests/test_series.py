"""The series detector: its ranges against an oracle, and each mechanism on a fitting series."""

import datetime as dt

import numpy as np
import pandas as pd
import pytest

import streamdens as sd
from streamdens.anomaly.series.ranges import MOST_RANGES, OLDER
from streamdens.anomaly.series.views import LEVEL, SIGNALS, SPANS, STEP, VALUE

DAY, START = 288, 1.7e9


def noise(n, seed=0):
    return np.random.default_rng(seed).normal(size=n)


def clock(n):
    return START + 300.0 * np.arange(n)


def wave(times):
    return 10 * np.sin(2 * np.pi * times / 86_400) + noise(len(times))


def scores(values, times=None, start=0, **arguments):
    """Learn the events before `start`, and then score and learn each of the others."""
    detector, found = sd.SeriesDetector(**arguments), []
    times = np.full(len(values), None) if times is None else times
    detector.learn_many(values[:start], t=times[:start])
    for value, time in zip(values[start:].tolist(), times[start:], strict=True):
        found.append(detector.score_one(value, time))
        detector.learn_one(value, t=time)
    return np.array(found)


@pytest.mark.parametrize("order", [np.array, np.sort, np.round])
def test_ranges_and_moments_are_those_of_the_views_that_have_passed(order):
    values, detector = order(noise(700)), sd.SeriesDetector()
    detector.learn_many(values)
    ranges = detector._summary.ranges
    signals = {LEVEL: values, STEP: abs(np.diff(values, prepend=values[0]))}
    for v, (signal, span) in enumerate(zip(SIGNALS, SPANS, strict=True)):
        if signal in signals:
            views = pd.Series(signals[signal]).rolling(span).mean().to_numpy()
            views, size = views[span : len(views) - span + 1], ranges.size[0, OLDER, v]
            lows, highs = ranges.lows[0, OLDER, v, :size], ranges.highs[0, OLDER, v, :size]
            assert ranges.mean[0, OLDER, v] == pytest.approx(views.mean())
            assert ranges.spread[0, OLDER, v] == pytest.approx(views.std())
            assert np.all(lows[1:] > highs[:-1])
            assert np.all(
                ((lows - 1e-9 <= views[:, None]) & (views[:, None] <= highs + 1e-9)).any(1)
            )
            assert np.all(abs(np.r_[lows, highs][:, None] - views).min(1) < 1e-9)
    assert ranges.size[0, OLDER, VALUE] == min(MOST_RANGES, len(set(values[1:])))


@pytest.mark.parametrize("seed", range(3))
def test_plain_noise_is_no_surprise(seed):
    assert scores(noise(20_000, seed))[100:].max() < 0.99


@pytest.mark.parametrize(
    "fault",
    [
        lambda v: v + 8 * (np.arange(100) == 0),
        lambda v: v + 1.5,
        lambda v: v * 2.5,
        lambda v: v * 0,
    ],
    ids=["spike", "shift", "wider", "stuck"],
)
def test_faults_in_noise(fault):
    values = noise(3100)
    values[3000:] = fault(values[3000:])
    assert scores(values, start=3000).max() > 0.99


def test_a_value_between_two_usual_levels():
    values = 40 * (np.arange(3000) // 150 % 2) + noise(3000)
    assert scores(values, start=2900).max() < 0.9
    values[2900:] -= 20
    assert scores(values, start=2900).max() > 0.95


def test_a_further_value_scores_higher():
    detector = sd.SeriesDetector()
    detector.learn_many(noise(2000))
    found = detector.score_many([0, 3, 6, 10, 100, 1e4]).tolist()
    assert found == sorted(set(found))


@pytest.mark.parametrize(("missed_day", "is_strange"), [(22, True), (26, False)])
def test_an_empty_office_is_strange_only_on_a_working_day(missed_day, is_strange):
    day = np.arange(27 * DAY) / DAY
    is_busy = (day % 1 > 0.4) & (day % 1 < 0.7) & (day % 7 < 5) & (day // 1 != missed_day)
    values, start = (30 * is_busy + noise(len(day)))[: (missed_day + 1) * DAY], missed_day * DAY
    assert (scores(values, clock(len(values)), start).max() > 0.99) == is_strange
    assert scores(values, None, start).max() < 0.99


def test_the_first_day_does_not_blunt_the_later_ones():
    day = np.arange(5 * DAY) / DAY
    values = 60 * ((day % 1 > 0.375) & (day % 1 < 0.75)) * np.where(day > 4, 0.8, 1)
    times = 86_400 * (20_000 + day)
    assert scores(values + noise(len(day)), times, 4 * DAY).max() > 0.99


AWKWARD_TIMES = {
    "gap": lambda t: t + 6.5 * 86_400 * (np.arange(len(t)) >= 3050),
    "repeated": lambda t: t // 1200 * 1200,
    "backward": lambda t: t + 400 * noise(len(t), seed=1),
    "uneven": lambda t: START + np.random.default_rng(1).exponential(300, len(t)).cumsum(),
}


@pytest.mark.parametrize("kind", AWKWARD_TIMES)
def test_awkward_times_are_ordinary(kind):
    times = AWKWARD_TIMES[kind](clock(4000))
    assert scores(wave(times), times, start=1500).max() < 0.99


def test_a_flat_line_is_ordinary_until_it_moves():
    values = np.r_[np.full(500, 0.3), 0.1 + 0.2, np.full(100, 0.3), 0.31]
    *calm, last = scores(values, clock(len(values)))
    assert max(calm) < 0.5 < 0.9999 < last


def test_a_steady_trend_is_ordinary():
    assert scores(np.arange(4000) / 20 + noise(4000), start=1000).max() < 0.99


def test_the_origin_does_not_matter():
    values = noise(1000) + 9 * (np.arange(1000) == 900)
    assert scores(values + 1e7) == pytest.approx(scores(values), abs=1e-3)


def test_absurd_values_do_no_lasting_harm():
    values = noise(3100)
    values[2000:2002], values[3000:] = 1e12, values[3000:] + 5
    found = scores(values, start=2400)
    assert found[:600].max() < 0.99 < found[600:].max()


@pytest.mark.parametrize(("later", "is_new"), [(900, False), (2100, True)])
def test_a_course_is_remembered_for_one_memory_and_not_for_two(later, is_new):
    values = noise(1501 + later)
    values[1500] = values[-1] = 12
    assert (scores(values, start=len(values) - 1, memory=1000)[0] > 0.998) == is_new


def test_a_fast_stream_remembers_a_week():
    values = noise(30_000)
    values[1500] = values[-1] = 12
    assert scores(values, START + np.arange(30_000.0), 29_999) < 0.99 < scores(values, None, 29_999)


def test_causes_name_the_measurements_that_moved():
    detector = sd.SeriesDetector()
    assert detector.causes_one({"a": 1}) == {}
    detector.learn_many(pd.DataFrame(noise(3000).reshape(-1, 3) * [1, 1e6, 1e-6], columns=[*"abc"]))
    causes = detector.causes_one({"a": 8, "b": 0, "c": 4e-5})
    assert list(causes) == ["c", "a", "b"]
    assert sum(causes.values()) == pytest.approx(1)
    assert causes["b"] < 0.05
    assert detector.causes_one({"a": 0, "b": None}) == {"a": 1}


def test_a_new_category_is_strange_unless_there_are_many():
    detector = sd.SeriesDetector()
    for i in range(500):
        detector.learn_one({"status": ["ok", "idle"][i % 2], "request": f"r{i}"})
    assert detector.score_one({"status": "ok", "request": "new"}) == 0
    assert detector.score_one({"status": "failed"}) > 0.99


def test_times_come_in_any_way():
    times = clock(1000)
    values, dates = wave(times), [dt.datetime.fromtimestamp(t, dt.UTC) for t in times]
    looped, by_argument, by_column = (sd.SeriesDetector(time_feature="at") for _ in "abc")
    for value, date in zip(values, dates, strict=True):
        looped.learn_one({"v": value, "at": date})
    frame = pd.DataFrame({"v": values, "at": dates})
    by_argument.learn_many(frame[["v"]], t=times)
    by_column.learn_many(frame)
    assert looped.to_bytes() == by_argument.to_bytes() == by_column.to_bytes()
    singles = [looped.score_one(value, time) for value, time in zip(values, times, strict=True)]
    assert looped.score_many(frame).tolist() == looped.score_many(values, times).tolist() == singles


def test_a_merge_knows_both_streams_and_goes_on_from_the_later():
    low, high, times = sd.SeriesDetector(), sd.SeriesDetector(), clock(2000)
    low.learn_many(noise(1000), t=times[:1000])
    high.learn_many(noise(1000) + 50, t=times[1000:])
    low.merge(high)
    assert low.score_one(50) < 0.9
    for value in noise(200):
        low.learn_one(value)
    assert low.score_one(0) < 0.9 < 0.99 < low.score_one(25)


def test_a_quiet_series_is_small():
    detector = sd.SeriesDetector()
    detector.learn_many(noise(20), t=clock(20))
    assert detector.nbytes < 6000
