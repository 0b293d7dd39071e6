"""Labels that come later, by ID."""

import copy
import datetime as dt
import itertools
import math
import pickle
import random
import uuid
from decimal import Decimal
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
import pytest

import streamdens as sd
from streamdens.exceptions import CapacityWarning, RefusedEventWarning
from tests.cases import CASES, DEFAULTS, Case, each, target_for, teach
from tests.test_contract_interrupts import interrupted, moments
from tests.test_contract_saving import ROUND_TRIPS

SUPERVISED = [case for case in DEFAULTS if case()._supervised]
ADAPTIVE, KNN = Case(sd.AdaptiveClassifier), Case(sd.KNNClassifier)
NOON = dt.datetime(2024, 7, 1, 12, tzinfo=ZoneInfo("Europe/Berlin"))
NESTINGS = {
    "alone": lambda model, **more: sd.LateLabels(model, **more),
    "around keys": lambda model, **more: sd.LateLabels(sd.PerKey(model, "host"), **more),
    "within keys": lambda model, **more: sd.PerKey(sd.LateLabels(model, **more), "host"),
}


def labelled(case, n, seed=0):
    model = case()
    return [(x, target_for(model, y)) for x, y in case.stream(n, seed)]


def calls(stream, delays):
    """The calls for a stream whose labels come so many events late, or never for None."""
    timeline = []
    for i, ((x, y), delay) in enumerate(zip(stream, delays, strict=False)):
        timeline.append((i, 0, "answer_one", i, x))
        if delay is not None:
            timeline.append((i + delay, 1, "label_one", i, y))
    return [call[2:] for call in sorted(timeline, key=lambda call: call[:2])]


def play(late, timeline):
    answers = [getattr(late, name)(*arguments) for name, *arguments in timeline]
    return [answer for answer in answers if answer is not None]


def ragged(case, n, seed=0):
    """A stream of three keys whose labels come early, at once, late or never."""
    rng = random.Random(seed)
    stream = [(x | {"host": f"web-{rng.randrange(3)}"}, y) for x, y in labelled(case, n, seed)]
    return calls(stream, (rng.choice([-3, 0, 1, 9, 40, None]) for _ in stream))


@each([case for case in CASES if case()._supervised and "label_delay" not in case.arguments])
def test_with_prompt_labels_it_is_the_bare_model(case):
    late, bare = sd.LateLabels(case()), case()
    for i, (x, y) in enumerate(labelled(case, 300)):
        assert late.answer_one(i, x) == bare.predict_proba_one(x)
        late.label_one(i, y, w=1 + i % 3)
        bare.learn_one(x, y, w=1 + i % 3)
    assert (late.n_events, late.features) == (300, bare.features)
    assert late.model.to_bytes() == bare.to_bytes()


@each(SUPERVISED)
@pytest.mark.parametrize("nesting", NESTINGS)
def test_labels_between_two_answers_may_come_in_any_order(case, nesting):
    stream = [(x | {"host": i % 2}, y) for i, (x, y) in enumerate(labelled(case, 400))]
    results = []
    for order in sorted, reversed, lambda ids: sorted(ids, key=lambda id: stream[id][1]):
        late = NESTINGS[nesting](case())
        for start in range(0, 400, 100):
            answers = [late.answer_one(i, stream[i][0]) for i in range(start, start + 100)]
            for n, i in enumerate(order(range(start, start + 100))):
                late.label_one(i, stream[i][1])
                if n == 50 and start == 200:  # neither of these is an answer
                    late = sd.from_bytes(late.to_bytes())
                    assert late.counts["waiting"] == 49
        results.append((answers, [late.predict_proba_one(x) for x, _ in stream[:9]]))
    assert results[0] == results[1] == results[2]


def test_an_events_age_counts_from_the_event():
    late = sd.LateLabels(sd.KNNClassifier(half_life=1))
    for i in range(3):
        late.answer_one(i, {"x": 0})
    late.label_one(2, "new")
    late.answer_one(3, {"x": 0})
    late.label_one(0, "old")
    assert late.model.class_counts == {"new": 1, "old": 0.25}


def test_a_rare_class_that_is_labelled_sooner_does_not_look_newest():
    rng = np.random.default_rng(0)
    labels = (rng.random(6000) < 0.05).tolist()
    stream = [({"u": rng.normal(2.5 * y), "v": rng.normal()}, y) for y in labels]
    late = sd.LateLabels(sd.AdaptiveClassifier(), wait=600, default=False)
    answers = play(late, calls(stream, (300 if y else None for y in labels)))
    risks = np.array([answer.get(True, 0) for answer in answers])[2000:]
    assert risks.mean() == pytest.approx(0.05, abs=0.015)
    assert np.array(labels[2000:])[np.argsort(-risks)[:100]].mean() > 0.8


def test_it_does_about_as_well_as_a_model_that_is_told_the_delay():
    rng, labels = (
        np.random.default_rng(0),
        np.repeat(np.random.default_rng(1).random(200) < 0.5, 30),
    )
    stream = [({"x": rng.normal(y)}, y) for y in labels.tolist()]
    answers = play(sd.LateLabels(sd.AdaptiveClassifier()), calls(stream, itertools.repeat(100)))
    told, loss = sd.AdaptiveClassifier(label_delay=100), np.zeros(2)
    for i, (x, y) in enumerate(stream):
        both = answers[i], told.predict_proba_one(x)
        loss -= [math.log(answer[y]) if i > 1000 else 0 for answer in both]
        if i >= 100:
            told.learn_one(*stream[i - 100])
    assert loss[0] < 1.04 * loss[1]


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("default", [None, "none"])
def test_the_join_against_an_oracle(seed, default):
    rng, late = random.Random(seed), sd.LateLabels(KNN(), wait=7, default=default)
    waiting, early, learnt, number, expired, repeats = {}, {}, [], 0, 0, 0
    used = set()
    for i in range(600):
        id, y = i // 4 + rng.randrange(20), rng.choice("ab")
        if rng.random() < 0.4:
            late.label_one(id, y)
            if waiting.pop(id, None):
                learnt.append(y)
            elif id in early or id in used:
                repeats += 1
            else:
                early[id] = y
            late.model  # noqa: B018
        else:
            late.answer_one(id, {"x": 1.0})
            if id not in waiting:
                number += 1
                used.add(id)
                gone = [other for other in waiting if number - waiting[other] > 7]
                expired += len([waiting.pop(other) for other in gone])
                if id in early:
                    learnt.append(early.pop(id))
                    late.model  # noqa: B018
                else:
                    waiting[id] = number
        counts = len(waiting), len(learnt), expired, len(early) + repeats
        assert tuple(late.counts.values()) == counts
    expected = {y: learnt.count(y) for y in "ab"} | ({default: expired} if default else {})
    assert late.model.class_counts == expected


def test_a_wait_in_time_with_late_and_far_future_events():
    late = sd.LateLabels(KNN(), wait=dt.timedelta(seconds=10))
    for id, t in enumerate([100, 95, 105, 106, 1e9, 107, 110]):
        late.answer_one(id, {"x": 1}, t=t)
        assert late.counts["waiting"] == [1, 2, 3, 3, 4, 5, 6][id]
    with pytest.raises(ValueError, match="needs a time"):
        late.answer_one(9, {"x": 1})


@pytest.mark.parametrize("nesting", NESTINGS)
@pytest.mark.filterwarnings("ignore::streamdens.exceptions.CapacityWarning")
def test_memory_is_bounded_whatever_comes(nesting):
    late, sizes = NESTINGS[nesting](KNN(), capacity=50, wait=dt.timedelta(days=1)), []
    for i in range(3000):
        late.answer_one(i, {"x": 1.0, "host": "a"}, t=1e9)
        for unknown in "abc":
            late.label_one(f"{unknown}{i + 1000}", "y")
        if i in (999, 2999):
            sizes.append(len(pickle.dumps(late)))
    assert sizes[1] <= sizes[0] + 20
    assert 25 <= late.counts["waiting"] <= 50
    assert late.counts["unmatched"] == 9000


@each(SUPERVISED)
@pytest.mark.parametrize("nesting", NESTINGS)
@pytest.mark.parametrize("way", ["bytes", "pickle", "copy", "clone"])
def test_a_restored_wrapper_goes_on_byte_for_byte(case, nesting, way):
    timeline = ragged(case, 200)
    default = next(call[2] for call in timeline if call[0] == "label_one")
    original, restored = (NESTINGS[nesting](case(), wait=20, default=default) for _ in "ab")
    for start in range(0, len(timeline), 83):
        restored, part = ROUND_TRIPS[way](restored), timeline[start : start + 83]
        assert play(restored, part) == play(original, part)
    assert restored.to_bytes() == original.to_bytes()


def test_ids_and_values_of_any_usual_kind_wait_in_a_file():
    ids = [uuid.UUID(int=7), ("shop", 7), b"7", np.int64(7), "7"]
    values = [dt.datetime(2024, 1, 1), Decimal("1.5"), pd.NA, np.float32(2), 3]
    late = sd.LateLabels(KNN())
    for id, value in zip(ids, values, strict=True):
        x = {"x": value, "kind": np.str_("a")}
        late.answer_one(id, x)
        x["x"] = "changed since"
    models = []
    for wrapper in late, sd.from_bytes(late.to_bytes()):
        play(wrapper, [("label_one", id, "y") for id in ids])
        models.append(wrapper.model.to_bytes())
    assert (
        models[0]
        == models[1]
        == teach(KNN(), [({"x": v, "kind": "a"}, "y") for v in values]).to_bytes()
    )


@pytest.mark.parametrize(
    "value",
    [
        NOON,
        pd.Timestamp(NOON),
        NOON.date(),
        np.datetime64("2024-07-01T12", "ns"),
        pd.NaT,
        pd.Interval(1, 2),
        dt.timedelta(hours=1),
    ],
    ids=lambda value: type(value).__name__,
)
def test_a_date_or_a_category_waits_in_a_file_as_what_it_is(value):
    late = sd.LateLabels(ADAPTIVE())
    late.answer_one(0, x := {"at": value, "x": 1})
    late = sd.from_bytes(late.to_bytes())
    late.label_one(0, "y")
    assert late.model.to_bytes() == teach(ADAPTIVE(), [(x, "y")]).to_bytes()


@pytest.mark.parametrize("nesting", NESTINGS)
def test_a_merge_keeps_all_that_waits(nesting):
    one, other = (NESTINGS[nesting](ADAPTIVE()) for _ in "ab")
    x = {"x": 1.0, "host": "a"}
    play(
        one,
        [("answer_one", 1, x), ("answer_one", 2, x), ("label_one", 1, "y"), ("label_one", 3, "n")],
    )
    play(other, [("answer_one", 3, x), ("answer_one", 4, x), ("label_one", 9, "y")])
    before = other.to_bytes()
    one.merge(other)
    assert one.counts == {"waiting": 2, "learnt": 2, "expired": 0, "unmatched": 1}
    play(one, [("label_one", 2, "y"), ("label_one", 4, "y"), ("answer_one", 9, x)])
    assert (sd.from_bytes(one.to_bytes()).n_events, other.to_bytes()) == (5, before)


@pytest.mark.parametrize("wait", [None, 100])
def test_a_merge_keeps_to_the_capacity(wait):
    one, other = (sd.LateLabels(KNN(), capacity=4, wait=wait, default="none") for _ in "ab")
    for i in range(4):
        one.answer_one(i, {"x": 1.0})
        other.answer_one(10 + i, {"x": 1.0})
    with pytest.warns(CapacityWarning):
        one.merge(other)
    gone = {"expired": 0, "skipped": 4} if wait else {"expired": 4}
    assert one.counts == {"waiting": 4, "learnt": 0, "unmatched": 0} | gone
    if not wait:
        play(one, [("label_one", id, "y") for id in (2, 3, 12, 13)])
        assert one.class_counts == {"y": 4, "none": 4}


@each(SUPERVISED)
@pytest.mark.parametrize("nesting", ["around keys", "within keys"])
def test_states_of_disjoint_keys_merge_with_all_that_waits(case, nesting):
    stream = [(x | {"host": i % 2}, y) for i, (x, y) in enumerate(labelled(case, 300))]
    timeline = calls(stream, itertools.repeat(40))
    whole, *parts = (NESTINGS[nesting](case()) for _ in range(3))
    for host, part in enumerate(parts):
        play(part, [call for call in timeline[:400] if call[1] % 2 == host])
    parts[0].merge(parts[1])
    play(whole, timeline[:400])
    assert play(parts[0], timeline[400:]) == play(whole, timeline[400:])
    for host in 0, 1:
        models = [getattr(m.get(host), "model", m.get(host)) for m in (parts[0], whole)]
        assert models[0].to_bytes() == models[1].to_bytes()


def test_a_merge_drops_a_due_event_that_clashes():
    late = sd.LateLabels(KNN())
    play(late, [("answer_one", id, {"a": value}) for id, value in enumerate([1, 1, "text"])])
    play(late, [("label_one", 1, "x"), ("label_one", 2, "x")])
    with pytest.warns(RefusedEventWarning, match="event 2"):
        late.merge(sd.LateLabels(KNN()))
    assert late.counts == {"waiting": 1, "learnt": 1, "expired": 1, "unmatched": 0}


def test_a_due_label_still_counts_towards_the_class_limit_after_loading():
    late = sd.LateLabels(KNN(class_limit=1))
    play(late, [*(("answer_one", id, {"a": 1}) for id in range(3)), ("label_one", 1, "x")])
    with pytest.raises(ValueError, match="class_limit"):
        sd.from_bytes(late.to_bytes()).label_one(2, "y")


@each(SUPERVISED)
@pytest.mark.parametrize("is_keyed", [False, True])
def test_it_shows_what_its_model_has_with_every_label_learnt(case, is_keyed):
    model = sd.PerKey(case(), "host") if is_keyed else case()
    late, (x, y) = sd.LateLabels(model), labelled(case, 1)[0]
    names = {name for name in [*dir(model), *dir(late)] if not name.startswith("_")}
    own = {"answer_one", "label_one", "counts", "model", "capacity", "wait", "default"}
    assert [name for name in names - own if hasattr(late, name) != hasattr(model, name)] == []
    play(late, [*(("answer_one", id, x | {"host": 0}) for id in (0, 1)), ("label_one", 1, y)])
    assert (hasattr(late, "score_one"), model.n_events) == (False, 0)
    assert late.predict_one(x | {"host": 0}) == pytest.approx(y)


def test_bad_input_is_named_at_once_and_changes_nothing():
    late = sd.LateLabels(KNN(class_limit=2, feature_limit=2))
    play(late, [("answer_one", 0, {"a": 1}), ("label_one", 0, "x")])
    play(late, [*(("answer_one", i, {"a": 1}) for i in (1, 2)), ("label_one", 1, "y")])
    before = late.to_bytes()
    for call, error, words in [
        (("answer_one", None, {"a": 1}), ValueError, "ID"),
        (("answer_one", [3], {"a": 1}), TypeError, "ID"),
        (("answer_one", 3, {"a": "text"}), ValueError, "'a'"),
        (("answer_one", 3, {"a": 1, "b": [1]}), TypeError, "'b'"),
        (("answer_one", 3, {"b": 1, "c": 1}), ValueError, "feature_limit"),
        (("answer_one", 3, {"a": 1}, "noon"), ValueError, "'noon'"),
        (("label_one", 2, None), ValueError, "label"),
        (("label_one", 2, "z"), ValueError, "class_limit"),
        (("label_one", 2, "x", -1), ValueError, "w "),
    ]:
        with pytest.raises(error, match=words):
            play(late, [call])
    assert late.to_bytes() == before
    for arguments in {"model": sd.KNNDensity()}, {"wait": -1}, {"capacity": 0}, {"default": []}:
        with pytest.raises(ValueError, match=next(iter(arguments))):
            sd.LateLabels(**{"model": KNN()} | arguments)


def test_an_event_that_clashes_with_one_learnt_meanwhile_is_dropped_with_a_word():
    late = sd.LateLabels(KNN())
    play(
        late, [("answer_one", 0, {"a": 1}), ("answer_one", 1, {"a": "text"}), ("label_one", 1, "x")]
    )
    with pytest.warns(RefusedEventWarning, match="event 1.*'text'"):
        late.label_one(0, "x")
    assert late.counts == {"waiting": 0, "learnt": 1, "expired": 1, "unmatched": 0}


@pytest.mark.parametrize("nesting", NESTINGS)
def test_an_interrupt_neither_loses_an_event_nor_learns_it_twice(nesting):
    timeline = ragged(KNN, 30)
    whole = NESTINGS[nesting](KNN(), wait=6, default="none")
    play(copy.copy(whole), timeline)  # compiles
    for at, again in moments():
        late, done = copy.copy(whole), []

        def work(late=late, done=done):
            for call in timeline:
                done.append(play(late, [call]))

        if not interrupted(work, at, again):
            break
        late = sd.from_bytes(late.to_bytes())
        play(late, timeline[len(done) + 1 :])
        counts = late.counts
        assert late.n_events == counts["learnt"] + counts["expired"]
        assert late.n_events + counts["waiting"] in (29, 30)
    assert at > 1000


def test_before_any_event_expires_the_default_has_the_share_of_the_unlabelled():
    late = sd.LateLabels(sd.AdaptiveClassifier(), wait=100, default="honest")
    for id in range(50):
        assert late.answer_one(id, {"amount": id}) == {}
    late.label_one(7, "fraud")
    assert late.answer_one(50, {"amount": 3}) == pytest.approx({"fraud": 1 / 50, "honest": 49 / 50})
    assert late.answer_one(50, {"amount": 3}) == pytest.approx({"fraud": 1 / 51, "honest": 50 / 51})
    late.label_one(8, "honest")
    assert late.model.predict_proba_one({"amount": 3}) == late.answer_one(51, {"amount": 3})
