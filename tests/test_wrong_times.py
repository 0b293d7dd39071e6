"""One wrong time does no lasting harm, and a real silence still counts."""

import datetime as dt

import numpy as np
import pandas as pd
import pytest

import streamdens as sd
from tests.cases import DEFAULTS, TEXTBOOK, each, learn, learn_many

pytestmark = pytest.mark.filterwarnings("ignore::streamdens.exceptions.StaleEventWarning")

START = dt.datetime(2025, 3, 3, tzinfo=dt.UTC).timestamp()
WRONG = dt.datetime(2099, 1, 1, 13, tzinfo=dt.UTC).timestamp()
HOUR, DAY = dt.timedelta(hours=1), 86_400.0


def minutes(n, wrong=(), at=WRONG):
    times = START + 60.0 * np.arange(n)
    times[list(wrong)] = at
    return times


def counts(model, times, labels):
    for t, y in zip(times.tolist(), labels, strict=True):
        model.learn_one({"a": 1.0}, y, t=t)
    return model.class_counts


@each(TEXTBOOK)
@pytest.mark.parametrize("places", [[0], [1], [150], [150, 151], [140, 160], [199]], ids=str)
@pytest.mark.parametrize("at", [WRONG, START + 30 * DAY, 0.0])
def test_a_wrong_date_changes_a_count_by_no_more_than_its_own_event(case, places, at):
    labels = ["early"] * 150 + ["late"] * 50
    weights = 0.5 ** (np.arange(200)[::-1] / 60)
    found = counts(case(half_life=HOUR), minutes(200, places, at), labels)
    expected = {"early": weights[:150].sum(), "late": weights[150:].sum()}
    assert found == pytest.approx(expected, abs=len(places) + 0.01)


@each(TEXTBOOK)
def test_a_silence_counts_from_its_third_event(case):
    model = case(half_life=HOUR)
    before = counts(model, minutes(200), ["old"] * 200)["old"]
    after = minutes(5) + 365 * DAY
    assert counts(model, after[:2], ["new"] * 2) == pytest.approx({"old": before, "new": 2})
    expected = {"old": 0, "new": 1 + 0.5 ** (1 / 60) + 0.5 ** (2 / 60)}
    assert counts(model, after[2:], ["new"] * 3) == pytest.approx(expected)


@each(TEXTBOOK)
def test_a_stream_that_is_slower_than_its_half_life_keeps_the_exact_formula(case):
    times = START + np.random.default_rng(0).exponential(5 * 3600, 100).cumsum()
    found = counts(case(half_life=HOUR), times, range(100))
    np.testing.assert_allclose(list(found.values()), 0.5 ** ((times[-1] - times) / 3600))


@each(DEFAULTS, taking="time_feature")
def test_a_batch_and_a_model_saved_at_every_event_doubt_as_a_loop_does(case):
    times = np.concatenate([minutes(40, [0, 20]), minutes(20, [2]) + 900 * DAY])
    values, more = np.arange(60.0) % 7, {"half_life": HOUR} if case.takes("half_life") else {}
    loop, batch, saved = case(**more), case(**more), case(**more)
    for value, t in zip(values, times, strict=True):
        learn(loop, {"a": value}, "x", t=t)
        learn(saved := sd.from_bytes(saved.to_bytes()), {"a": value}, "x", t=t)
    learn_many(batch, pd.DataFrame({"a": values}), ["x"] * 60, t=times)
    assert loop.to_bytes() == batch.to_bytes() == saved.to_bytes()


def test_late_labels_keep_the_weights_of_their_own_times():
    """The rare labels come at once, far ahead of the others, and are no leaps."""
    model, times = sd.LateLabels(sd.KNNClassifier(half_life=HOUR)), minutes(900, [450])
    for i, t in enumerate(times.tolist()):
        model.answer_one(i, {"a": 1.0}, t=t)
        if i % 200 == 150:
            model.label_one(i, "rare")
        if i >= 300 and (i - 300) % 200 != 150:
            model.label_one(i - 300, "usual")
    weights = 0.5 ** ((750 - np.arange(900)) / 60)
    usual = np.delete(weights[:600], [150, 350, 550]).sum()
    found = model.model.class_counts
    assert found["rare"] == pytest.approx(weights[150::200].sum())
    assert found["usual"] == pytest.approx(usual, abs=1)


def shop(n, step=1800.0):
    times = START + step * np.arange(n)
    return times, 50.0 * (times % DAY >= DAY / 2) + np.random.default_rng(0).normal(size=n)


def incidents(monitor, times, values):
    found = [monitor.update({"a": v}, t=t) for v, t in zip(values.tolist(), times, strict=True)]
    return list({incident.start: incident for incident in found if incident}.values())


@pytest.mark.parametrize("at", [WRONG, 13 * 3600.0])
@pytest.mark.parametrize("place", [0, 970])
def test_a_wrong_date_opens_no_incident_and_hides_none(place, at):
    times, values = shop(1300)
    values[1230:1240] = 0.0
    times[place], detector = at, sd.SeriesDetector()
    assert [each.start for each in incidents(sd.Monitor(detector), times, values)] == [times[1230]]
    assert detector._summary.moving.wait == pytest.approx(1800)


def test_an_event_after_a_real_gap_is_judged_at_its_own_time():
    times, values = (np.delete(each, range(970, 1090)) for each in shop(1300))
    assert [each.kind for each in incidents(sd.Monitor(), times, values)] == ["silence"]


@pytest.mark.parametrize("detector", [sd.SeriesDetector, sd.DensityDetector])
@pytest.mark.parametrize("at", [WRONG, 0.0])
@pytest.mark.parametrize("place", [600, 605])
def test_a_wrong_date_neither_ends_an_incident_nor_keeps_it_open(detector, at, place):
    times, values = minutes(900, [place], at), np.random.default_rng(0).normal(size=900)
    values[600:] += 100
    first = incidents(sd.Monitor(detector(), 0.9999, span=HOUR), times, values)[0]
    assert first.start == times[600]
    assert first.last == times[659 + (place == 600)]


def test_a_series_follows_the_wall_clock_into_summer_time():
    times = pd.date_range("2025-03-01", "2025-04-05", freq="30min", tz="Europe/Berlin")
    values = 50.0 * (times.hour >= 9) + np.random.default_rng(0).normal(size=len(times))
    utc = times.tz_convert("UTC")
    assert not incidents(sd.Monitor(), utc, values)
    assert not incidents(sd.Monitor(), times, values)
    assert not incidents(sd.Monitor(sd.SeriesDetector(time_zone="Europe/Berlin")), utc, values)
