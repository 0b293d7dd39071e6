"""When incidents open and close, and that they last through anything."""

import copy
import datetime as dt
import pickle

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest

import streamdens as sd
from benchmarks import kpi, nab
from streamdens.integrations import plot
from tests.test_contract_interrupts import interrupted, moments
from tests.test_contract_saving import ROUND_TRIPS
from tests.test_series import START, clock, noise

each_detector = pytest.mark.parametrize("detector", [sd.SeriesDetector, sd.DensityDetector])


def outages(n, starts, length, height=23.0):
    values = noise(n)
    for start in starts:
        values[start : start + length] += height
    return values


def follow(monitor, values, times=None):
    times = [None] * len(values) if times is None else times
    return [monitor.update(*event) for event in zip(values, times, strict=True)]


def spells(incidents):
    """The first event of each incident, and the first after it."""
    edges = np.diff([0, *(each is not None for each in incidents), 0])
    return np.flatnonzero(edges).reshape(-1, 2).tolist()


@each_detector
def test_an_outage_is_one_incident_from_its_start_to_soon_after_its_end(detector):
    incidents = follow(sd.Monitor(detector()), outages(22_000, [20_000], 700))
    *false, (start, stop) = spells(incidents)
    assert len(false) <= 1
    assert start == 20_000 < 20_700 < stop < 20_715
    last = incidents[stop - 1]
    assert {each.start for each in incidents[start:stop]} == {start}
    assert (last.last, last.events, last.causes) == (stop - 8, stop - 7 - start, {0: 1})
    assert last.peak == max(each.peak for each in incidents[start:stop]) > 0.9999


@each_detector
def test_a_lasting_change_becomes_the_new_normal(detector):
    assert spells(follow(sd.Monitor(detector()), outages(5000, [2000], 3000))) == [[2000, 3000]]


def test_a_batch_is_scored_at_its_times():
    monitor, hours = sd.Monitor(), np.arange(480)
    monitor.learn_many(50.0 * (hours % 24 < 12) + hours % 5, t=3600 * hours)
    times = [3600 * 486, 3600 * 498]
    scores = monitor.score_many(np.full(2, 2.0), t=times).tolist()
    assert scores == [monitor.score_one(2.0, t) for t in times]
    assert scores[0] > scores[1]


def test_a_span_in_time():
    monitor = sd.Monitor(span=dt.timedelta(days=1))
    assert spells(follow(monitor, outages(3000, [2000], 1000), clock(3000))) == [[2000, 2288]]
    for call in lambda: monitor.update(1.0), lambda: monitor.learn_many([1, 2], t=[START, None]):
        with pytest.raises(ValueError, match=r"span.*needs a time"):
            call()
    assert monitor.n_events == 3000


@pytest.mark.parametrize(
    ("detector", "height", "length"),
    [(sd.SeriesDetector, 1e9, 1), (sd.SeriesDetector, 3, 200), (sd.DensityDetector, 23, 200)],
)
def test_the_same_outage_pages_again(detector, height, length):
    monitor, starts = sd.Monitor(detector()), [2000, 2700, 3400]
    found = spells(follow(monitor, outages(4000, starts, length, height)))
    assert [start for start, _ in found] == pytest.approx(starts, abs=12)
    assert monitor.n_events == 4000


def test_what_comes_back_often_or_by_the_clock_is_learnt():
    values = outages(7000, range(2000, 7000, 288), 12)
    for times, most in (None, 6), (clock(7000), 2):
        incidents = follow(sd.Monitor(), values, times)
        assert 2 <= len(spells(incidents)) <= most
        assert not any(incidents[5000:])


def test_nothing_opens_at_the_very_start():
    assert spells(follow(sd.Monitor(), outages(300, [50], 1))) == []


def test_the_threshold_and_the_quiet_are_settable():
    values = outages(1100, [1000], 1, height=9)
    ((start, stop),) = spells(follow(sd.Monitor(), values))
    assert spells(follow(sd.Monitor(quiet=30), values)) == [[start, stop + 22]]
    assert spells(follow(sd.Monitor(threshold=0.99999), values)) == []


@each_detector
def test_causes_are_the_measurements_that_went_wrong_together(detector):
    frame = pd.DataFrame(noise(6000).reshape(-1, 3), columns=["cpu", "disk", "queue"])
    frame.loc[1900:, "disk"] += 15
    frame.loc[1902:, "queue"] += 5000
    incidents = follow(sd.Monitor(detector()), frame.to_dict("records"))
    assert next(iter(incidents[1901].causes)) == "disk"
    assert list(incidents[-1].causes)[:2] == ["queue", "disk"]
    assert incidents[-1].start == 1900


NOON = dt.datetime(2024, 5, 1, 12)


@pytest.mark.parametrize(
    ("given", "shown"),
    [
        (NOON, NOON),
        (pd.Timestamp(NOON, tz="Asia/Tokyo"), pd.Timestamp(NOON, tz="Asia/Tokyo")),
        (np.datetime64(NOON), NOON),
        (np.float64(START), START),
        (0, 0),
        (pd.NaT, 300),
    ],
)
def test_an_incident_has_the_time_as_it_was_given(given, shown):
    by_argument, by_key = sd.Monitor(), sd.Monitor(sd.SeriesDetector(time_feature="at"))
    for monitor in by_argument, by_key:
        monitor.learn_many(noise(300))
    assert by_argument.update(50, given).start == by_key.update({0: 50, "at": given}).last == shown
    assert sd.from_bytes(by_key.to_bytes()).incident == by_key.incident


def test_events_that_teach_nothing_neither_open_nor_close():
    monitor = sd.Monitor()
    monitor.learn_many(noise(500))
    monitor.learn_one(50.0, w=0)
    assert monitor.incident is None
    incident, before = monitor.update(50.0), monitor.to_bytes()
    assert follow(monitor, [None] * 100) == [incident] * 100
    with pytest.raises(ValueError, match="'new'"):
        monitor.update({0: 1.0, "new": np.inf})
    assert monitor.to_bytes() == before


@each_detector
@pytest.mark.parametrize("way", ROUND_TRIPS)
def test_an_open_incident_is_saved(detector, way):
    values, whole, broken = outages(1500, [700, 1200], 60), *(sd.Monitor(detector()) for _ in "ab")
    expected, found = follow(whole, values, clock(1500)), []
    for rows in np.array_split(np.arange(1500), 30):
        broken = ROUND_TRIPS[way](broken)
        found += follow(broken, values[rows], clock(1500)[rows])
    assert len(spells(expected)) >= 2
    assert (found, broken.to_bytes()) == (expected, whole.to_bytes())


def test_an_interrupt_anywhere_in_an_incident():
    values, first = outages(420, [400], 1, height=40).tolist() + [0.5] * 140, sd.Monitor(quiet=2)
    first.learn_many(values[:400])
    whole, states = copy.copy(first), {400: first.to_bytes()}
    for value in values[400:]:
        whole.update(value)
        states[whole.n_events] = whole.to_bytes()
    assert whole.score_one(40) > 0.99  # it has opened, closed, and been forgotten
    closing = 400 + spells(follow(copy.copy(first), values[400:]))[0][1]
    for start in 400, closing:
        before = sd.from_bytes(states[start])
        for at, again in moments():
            model = copy.copy(before)
            if not interrupted(lambda m=model, i=start: m.update(values[i]), at, again):
                break
            assert model.to_bytes() in (states[start], states[start + 1])
            follow(model, values[model.n_events : start + 2])
            assert model.to_bytes() == states[start + 2]


def test_a_merge_keeps_an_open_incident():
    calm, troubled = sd.Monitor(), sd.Monitor()
    calm.learn_many(noise(700, seed=1))
    troubled.learn_many(outages(1100, [1000], 100))
    calm.merge(troubled)
    assert (calm.incident, calm.n_events) == (troubled.incident, 1800)
    assert follow(calm, noise(50) + 23)[-1].events == 150
    assert follow(calm, noise(200))[-1] is None


def test_each_key_has_its_own_incident():
    monitor = sd.PerKey(sd.Monitor(), "host")
    for calm, troubled in zip(noise(520, seed=1), outages(520, [500], 20), strict=True):
        assert monitor.update({"host": "a", "load": calm}) is None
        incident = monitor.update({"host": "b", "load": troubled})
    for twin in sd.from_bytes(monitor.to_bytes()), pickle.loads(pickle.dumps(monitor)):
        assert (twin["a"].incident, twin["b"].incident) == (None, incident)
        assert twin.update({"host": "b", "load": 23.0}).events == 21


def test_the_plot_shades_each_incident_once():
    values = outages(2000, [1000, 1500], 30)
    events = [{"$a$": value, "b": 1} for value in values]
    incidents = follow(sd.Monitor(), events)
    plt.switch_backend("agg")
    ax = plot.series(values, incidents)
    shaded = [(patch.get_x(), patch.get_x() + patch.get_width()) for patch in ax.patches]
    assert shaded == [(start, incidents[stop - 1].last) for start, stop in spells(incidents)]
    assert [(text.get_text(), text.get_parse_math()) for text in ax.texts] == [("$a$", False)] * 2
    assert len(ax.collections) == 2  # the range that each was judged by
    plt.close("all")


def test_the_plot_keeps_its_dates_apart():
    plt.switch_backend("agg")
    times = np.datetime64("2025-03-04T05") + np.arange(1152) * np.timedelta64(5, "m")
    ax = plot.series(noise(1152), [], t=times)
    boxes = [label.get_window_extent() for label in ax.get_xticklabels()]
    assert not any(box.overlaps(boxes[i]) for i, box in enumerate(boxes[1:]))
    plt.close("all")


def test_the_plot_draws_the_expected_band():
    monitor, values, ranges = sd.Monitor(), 80 + noise(400), []
    for value in values:
        ranges.append(monitor.expected_one(value).get(0))
        monitor.update(value)
    plt.switch_backend("agg")
    (band,) = plot.series(values, [], expected=ranges).collections
    x, y = band.get_paths()[0].vertices.T
    assert sorted(set(y[x == 398])) == pytest.approx([77, 83], abs=0.6)
    plt.close("all")


@pytest.mark.parametrize(
    ("alarms", "score"),
    [([], 0), ([100], 0), ([400, 450, 800], 100), ([400], 50), ([200, 400, 800], 97.25)],
)
def test_the_benchmarks_score(alarms, score):
    labels = [int(400 <= row < 500 or 800 <= row < 900) for row in range(1000)]
    assert nab.tally(labels, alarms).score == pytest.approx(score)


@pytest.mark.parametrize(
    ("pages", "expected"),
    [
        ([], (0, 2, 0)),
        ([10, 100], (0, 2, 0)),
        ([398, 808], (2, 0, 0)),
        ([397, 809], (0, 2, 2)),
        ([400, 405, 500], (1, 1, 2)),
    ],
)
def test_the_count_of_pages_that_find_an_incident(pages, expected):
    labels = [int(row in (100, 400, 401, 405) or 800 <= row <= 805) for row in range(1000)]
    assert kpi.tally(labels, pages, 300.0) == expected
