"""`LateLabels` with IDs that come again, wrong dates, and more events than it can hold."""

import datetime as dt
import itertools
import os
import random
import subprocess
import sys
import uuid
import warnings

import numpy as np
import pytest

import streamdens as sd
from streamdens.exceptions import CapacityWarning, KeyLimitWarning
from streamdens.wrappers.recent_ids import RecentIds
from tests.make_fixtures import FIXTURES
from tests.test_contract_saving import ROUND_TRIPS
from tests.test_formats import open_saved
from tests.test_late_labels import NESTINGS, calls, play

pytestmark = pytest.mark.filterwarnings("ignore::streamdens.exceptions.CapacityWarning")

X = {"x": 1.0, "host": "a"}
DAY = 86_400


def counter():
    """A classifier whose `class_counts` are all that matters."""
    return sd.HistogramClassifier(bins=[0, 2])


def class_counts(late):
    return late.class_counts if hasattr(late, "class_counts") else late.get("a").class_counts


@pytest.mark.parametrize("nesting", NESTINGS)
@pytest.mark.parametrize("id", [7, "7", ("shop", 7), uuid.UUID(int=7)])
@pytest.mark.parametrize("fate", ["learnt", "due", "expired"])
@pytest.mark.parametrize("way", ["bytes", "pickle", "merge"])
def test_an_id_that_is_used_again_does_not_get_an_old_label(nesting, id, fate, way):
    late = NESTINGS[nesting](counter(), wait=3)
    play(late, [("answer_one", "first", X)] * (fate == "due") + [("answer_one", id, X)])
    if fate == "expired":
        play(late, [("answer_one", 100 + i, X) for i in range(4)])
    else:
        late.label_one(id, "old")
    if way == "merge":
        late, other = late.clone(), late
        late.merge(other)
    else:
        late = ROUND_TRIPS[way](late)
    play(late, [("label_one", id, "old"), ("label_one", "early", "early")])
    play(late, [("answer_one", "early", X), ("answer_one", id, X), ("label_one", id, "new")])
    assert class_counts(late) == {"early": 1, "new": 1} | ({} if fate == "expired" else {"old": 1})
    assert late.counts["unmatched"] == 1


@pytest.mark.parametrize("nesting", NESTINGS)
@pytest.mark.parametrize("lag", [0, 300, 800])
def test_ids_in_a_cycle_whose_labels_all_come_twice(nesting, lag):
    """The longest lag is beyond the IDs that so small a capacity remembers."""
    late, period = NESTINGS[nesting](counter(), capacity=500), 1500
    for i in range(2 * period):
        late.answer_one(i % period, X)
        late.label_one(i % period, i // period)
        if i >= lag and i % 5 == 0:
            late.label_one((i - lag) % period, (i - lag) // period)
    assert class_counts(late) == {0: period, 1: period}


def test_a_file_of_labels_may_come_long_before_its_events():
    late = sd.LateLabels(counter(), capacity=100, wait=10, default="no")
    play(late, [("label_one", id, "yes") for id in range(0, 3000, 100)])
    play(late, [("answer_one", id, X) for id in range(3000)])
    assert late.class_counts["yes"] == 30


def test_the_recent_ids_are_the_latest_of_both_in_any_process():
    one, other = RecentIds(600), RecentIds(600)
    for i in range(1000):
        one.add(i)
        other.add((f"a{i}", b"b"))
    assert [i for i in range(1000) if i in one] == list(range(400, 1000))
    one.absorb(other)
    one.add(-5)
    assert [i for i in range(1000) if i in one] == list(range(701, 1000))
    assert [i for i in range(1000) if (f"a{i}", b"b") in one] == list(range(700, 1000))
    program = (
        "from streamdens.wrappers.recent_ids import RecentIds; ids = RecentIds(600); "
        f"ids.restore({one.export()!r}); assert ('a999', b'b') in ids"
    )
    subprocess.run(
        [sys.executable, "-c", program], check=True, env=os.environ | {"PYTHONHASHSEED": "1"}
    )


def timed(nesting):
    return NESTINGS[nesting](counter(), wait=dt.timedelta(seconds=1000), default="no")


@pytest.mark.parametrize("nesting", NESTINGS)
@pytest.mark.parametrize("wrong", [dt.datetime(2099, 1, 1), 0, 1.7e9 + 5000])
@pytest.mark.parametrize("places", [{0}, {150}, {150, 151}, {120, 150, 180}])
def test_a_wrong_date_neither_ends_nor_prolongs_any_wait(nesting, wrong, places):
    late = timed(nesting)
    for i in range(400):
        late.answer_one(i, X, t=wrong if i in places else 1.7e9 + 10 * i)
        if i >= 90 and i % 10 == 0:
            late.label_one(i - 90, "yes")
        if i in (0, 1, 150, 151):
            late = sd.from_bytes(late.to_bytes())
    is_lost = places == {0} and wrong == 0  # nothing tells it from a long silence
    assert class_counts(late) == {"yes": 31 - is_lost, "no": 269 + is_lost}


def test_a_real_silence_counts_once_later_events_confirm_it():
    late, waiting = timed("alone"), []
    for i, t in enumerate([*range(50), *range(30 * DAY, 30 * DAY + 4)]):
        late.answer_one(i, X, t=t)
        waiting.append(late.counts["waiting"])
    assert waiting[-5:] == [50, 51, 52, 3, 4]
    assert late.class_counts == {"no": 50}


@pytest.mark.parametrize("nesting", NESTINGS)
def test_a_half_life_in_time_outlives_a_wrong_date_and_labels_far_apart(nesting):
    late = NESTINGS[nesting](sd.KNNClassifier(half_life=dt.timedelta(hours=1)))
    for i in range(900):
        late.answer_one(i, X, t=dt.datetime(2099, 1, 1) if i == 450 else 1.7e9 + 60 * i)
        if i % 200 == 150:
            late.label_one(i, "rare")
        if i >= 300 and (i - 300) % 200 != 150:
            late.label_one(i - 300, "usual")
    weights = 0.5 ** ((750 - np.arange(900)) / 60)
    weights[450] = 1  # the event of 2099 counts as one of the newest
    usual = np.delete(weights[:600], [150, 350, 550]).sum()
    assert class_counts(late)["rare"] == pytest.approx(weights[150::200].sum())
    assert class_counts(late)["usual"] == pytest.approx(usual)


@pytest.mark.parametrize("path", sorted(FIXTURES.glob("wrappers-2/*")), ids=lambda path: path.name)
def test_keys_and_a_wait_in_time_go_on_from_format_2(path):
    """Each file has the first 20 of these events, and the labels of 15 and 21."""
    old = open_saved(path)
    new = old.clone()
    events = [("answer_one", i, {"x": 1.0, "host": "ab"[i % 2]}, 10 * i) for i in range(40)]
    play(new, [*events[:20], ("label_one", 15, "yes"), ("label_one", 21, "yes")])
    assert (old.counts, old.keys()) == (new.counts, new.keys())
    further = [*events[20:], ("label_one", 35, "yes"), ("answer_one", 40, {"host": "c"}, 400)]
    with pytest.warns(KeyLimitWarning):
        assert play(sd.from_bytes(old.to_bytes()), further) == play(new, further)


def run(late, labels, delays, xs=None):
    """Answer one event a second, and return the answers."""
    stream = list(zip(xs or itertools.repeat(X), labels, strict=False))
    timeline = calls(stream, delays)
    end = next(n for n, call in enumerate(timeline) if call[:2] == ("answer_one", len(labels) - 1))
    return play(late, [(*c, c[1]) if c[0] == "answer_one" else c for c in timeline[: end + 1]])


@pytest.mark.parametrize(
    ("nesting", "delay", "wait"),
    [
        *(("alone", delay, 3000) for delay in (0, 100, 1050, 2900)),
        *((nesting, 1050, dt.timedelta(seconds=3000)) for nesting in NESTINGS),
    ],
)
def test_when_full_it_learns_the_counts_that_it_would_with_room_for_all(nesting, delay, wait):
    labels = (np.random.default_rng(delay).random(9000) < 0.3).tolist()
    late = NESTINGS[nesting](counter(), capacity=1000, wait=wait, default=False)
    with pytest.warns(CapacityWarning, match="1,000 events") as caught:
        run(late, labels, [delay if y else None for y in labels])
    expected = {True: sum(labels[: 9000 - delay]), False: 5999 - sum(labels[:5999])}
    assert class_counts(late) == pytest.approx(expected, rel=0.08)
    assert (len(caught), 850 < late.counts["waiting"] <= 1000) == (1, True)
    assert sum(late.counts.values()) - late.counts["unmatched"] == 9000


def test_no_default_is_taught_before_the_wait_is_over():
    late = sd.LateLabels(counter(), capacity=200, wait=dt.timedelta(days=14), default="no")
    answers = run(late, ["yes"] * 4000, [10 if i % 10 == 0 else None for i in range(4000)])
    assert (list(late.class_counts), late.counts["expired"]) == (["yes"], 0)
    assert answers[-1]["yes"] == pytest.approx(0.1, abs=0.02)


def test_the_sample_is_spread_over_a_cycle_as_long_as_the_wait():
    late = sd.LateLabels(sd.HistogramClassifier(bins=[0, 1, 2]), capacity=300, wait=3000, default=0)
    run(late, [0] * 9000, [None] * 9000, [{"x": i % 3000 / 1500} for i in range(9000)])
    assert np.exp(late.logpdf({"x": 0.5}, 0)) == pytest.approx(0.5, abs=0.06)


@pytest.mark.parametrize("wait", [None, dt.timedelta(days=14)])
@pytest.mark.parametrize(("delay", "least"), [(420, 0.8), (2000, 0.15)])
def test_without_a_default_a_regressor_learns_from_a_sample(wait, delay, least):
    rng, late = np.random.default_rng(0), sd.LateLabels(sd.AdaptiveRegressor(), 400, wait)
    values = rng.normal(size=delay + 2500)
    targets = (3 * values + rng.normal(size=len(values)) / 2).tolist()
    run(late, targets, [delay] * len(values), [{"x": value} for value in values.tolist()])
    assert late.counts["learnt"] > least * 2500
    assert late.predict_one({"x": 1.0}) == pytest.approx(3, abs=0.3)


def test_events_that_never_get_a_label_push_out_none_that_soon_will():
    late = sd.LateLabels(counter(), capacity=400)
    run(late, ["y"] * 10_000, [150 if i % 20 == 0 else None for i in range(10_000)])
    assert late.class_counts == {"y": 493}


def test_without_a_default_a_class_that_is_labelled_later_keeps_its_share():
    labels = (np.random.default_rng(0).random(20_000) < 0.5).tolist()
    late = sd.LateLabels(counter(), capacity=1000)
    run(late, labels, [4000 if y else 50 for y in labels])
    assert late.class_counts == pytest.approx({True: 8000, False: 10_000}, rel=0.12)


def test_scores_see_quick_labels_no_more_often_than_defaults():
    class Observer(list):
        def note(self, answer):
            return 0

        def score(self, note, y):
            self.append(y)

    late = sd.LateLabels(counter(), capacity=400, wait=2000, default=False)
    late._observer = seen = Observer([None])
    labels = (np.random.default_rng(0).random(10_000) < 0.3).tolist()
    run(late, labels, [5 if y else None for y in labels])
    assert np.mean(seen[-1200:]) == pytest.approx(0.3, abs=0.05)


def test_with_a_default_and_no_wait_the_capacity_ends_the_wait():
    late = sd.LateLabels(counter(), capacity=5, default="no")
    with pytest.warns(CapacityWarning, match="Set a wait"):
        run(late, ["yes"] * 8, [None] * 8)
    assert late.counts == {"waiting": 5, "learnt": 0, "expired": 3, "unmatched": 0}


@pytest.mark.parametrize("nesting", NESTINGS)
def test_the_warning_comes_with_the_first_loss(nesting):
    late = NESTINGS[nesting](counter(), capacity=6, wait=5)
    with warnings.catch_warnings(action="error"):
        run(late, ["y"] * 50, [None] * 50)
    late = NESTINGS[nesting](counter(), capacity=6)
    with warnings.catch_warnings(action="error"):
        play(late, [("label_one", id, "y") for id in range(6)])
    with pytest.warns(CapacityWarning):
        late.label_one(6, "y")


@pytest.mark.parametrize("nesting", NESTINGS)
@pytest.mark.parametrize("default", [None, "no"])
def test_a_sample_goes_on_byte_for_byte_after_loading(nesting, default):
    rng = random.Random(0)
    timeline = calls([(X, "yes")] * 1500, [rng.choice([-3, 0, 90, 400, None]) for _ in range(1500)])
    whole, saved = (
        NESTINGS[nesting](counter(), capacity=100, wait=500, default=default) for _ in "ab"
    )
    for start in range(0, len(timeline), 211):
        saved, part = sd.from_bytes(saved.to_bytes()), timeline[start : start + 211]
        assert play(saved, part) == play(whole, part)
    assert (saved.to_bytes(), whole.counts["skipped"] > 300) == (whole.to_bytes(), True)
