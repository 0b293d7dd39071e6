"""At `key_limit`, active keys keep their models, and only an idle one makes room."""

import datetime as dt
import itertools
import random
import warnings

import pandas as pd
import pytest

import streamdens as sd
from streamdens.events.times import NO_TIME
from streamdens.exceptions import DroppedKeyWarning, KeyLimitWarning
from streamdens.wrappers.roster import IDLE, Roster

pytestmark = [
    pytest.mark.filterwarnings(f"ignore::streamdens.exceptions.{kind}Warning")
    for kind in ("KeyLimit", "DroppedKey")
]


def densities(limit, **arguments):
    return sd.PerKey(sd.KNNDensity(**arguments), "host", key_limit=limit)


def feed(per_key, hosts, times=None):
    for host, t in zip(hosts, times or itertools.repeat(None), strict=False):
        per_key.learn_one({"host": host, "x": 1.0}, t=t)
    return per_key


def drops(roster, keys):
    """Run a roster without models, and return the keys that it drops."""
    dropped = []
    for key in keys:
        if roster.is_full_for(key):
            if (idle := roster.idle_key(key)) is None:
                roster.skip(NO_TIME)
                continue
            roster.drop(idle)
            dropped.append(idle)
        roster.count(key, NO_TIME)
    return dropped


@pytest.mark.parametrize("is_timed", [False, True])
def test_one_host_too_many_costs_only_that_host(is_timed):
    per_key, times = densities(100), [300 * (i // 101) for i in range(1010)] * is_timed
    feed(per_key, range(100), times)
    with pytest.warns(KeyLimitWarning, match="100 keys.*events of 100") as caught:
        feed(per_key, [100, *list(range(101)) * 9], times[100:])
    assert {host: model.n_events for host, model in per_key.items()} == dict.fromkeys(
        range(100), 10
    )
    assert (per_key.dropped, per_key.skipped, len(caught)) == (0, 10, 1)


@pytest.mark.parametrize(("hosts", "burst"), [(21, 1), (21, 50), (200, 1), (200, 7), (5000, 1)])
def test_any_number_of_hosts_in_turn_soon_settles(hosts, burst):
    roster, turn = Roster(20), [host for host in range(hosts) for _ in range(burst)]
    drops(roster, turn * 5)
    assert drops(roster, turn * 10) == []


@pytest.mark.parametrize("seed", range(3))
def test_hosts_that_report_at_random_keep_their_places(seed):
    roster, rng = Roster(100), random.Random(seed)
    assert len(drops(roster, rng.choices(range(101), k=50_000))) <= 2


def test_short_lived_keys_all_find_room_although_some_come_back():
    rng, roster = random.Random(0), Roster(20)
    visits = [rng.randrange(i) if i > 200 and rng.random() < 0.2 else i for i in range(3000)]
    drops(roster, (key for key in visits for _ in range(10)))
    assert roster.skipped < 0.01 * roster.events


def test_the_idle_key_goes_and_not_the_slow_one_that_has_been_silent_for_longer():
    per_key, dropped = densities(3), []
    per_key.on_drop = lambda key, model: dropped.append((key, model.n_events, list(per_key)))
    feed(per_key, ["slow", *["busy", "dead"] * 50, "slow", "dead", *["busy"] * 10, "new"])
    assert (per_key.dropped, per_key.skipped) == (0, 1)
    with pytest.warns(DroppedKeyWarning, match="'dead'"):
        feed(per_key, [*["busy"] * 10, "new"])
    assert dropped == [("dead", 51, ["slow", "busy", "new"])]
    assert (per_key.dropped, per_key.n_events) == (1, 124)


@pytest.mark.parametrize("how", ["t", "time_feature", "batch"])
def test_with_times_a_flood_from_one_key_makes_no_other_idle(how):
    start = dt.datetime(2025, 1, 1)
    steady = [(host, minute) for minute in range(10) for host in ("calm", "loud")]
    flood = [*[("loud", 10)] * 100, ("new", 75 * 525_600), ("new", 10)]
    later = [(host, minute) for minute in range(11, 31) for host in ("loud", "new")]
    per_key = densities(2, time_feature="at" if how == "time_feature" else None)
    for events, keys in (steady + flood, {"calm", "loud"}), (later, {"loud", "new"}):
        hosts, times = [e[0] for e in events], [start + dt.timedelta(minutes=e[1]) for e in events]
        if how == "t":
            feed(per_key, hosts, times)
        elif how == "batch":
            per_key.learn_many(pd.DataFrame({"host": hosts, "x": 1.0}), t=times)
        else:
            for host, t in zip(hosts, times, strict=True):
                per_key.learn_one({"host": host, "x": 1.0, "at": t})
        assert set(per_key) == keys


def test_a_silence_of_the_whole_stream_makes_no_key_idle():
    hosts, times = [*"ab" * 9, *"cab" * 9], [*range(18), *range(10**6, 10**6 + 27)]
    assert set(feed(densities(2), hosts, times)) == {"a", "b"}


def test_the_choice_is_the_key_whose_deadline_passed_first():
    rng, roster = random.Random(0), Roster(5)
    for i in range(3000):
        key = i // 40 + rng.randrange(8) if rng.random() < 0.9 else -i
        if roster.is_full_for(key):
            idle = roster.idle_key(key)
            deadline, _, first = min(
                (last + IDLE * max(gap, roster._allowed_gap), last, each)
                for each, (last, gap, _, _) in roster.activity.items()
            )
            assert idle == (first if deadline < roster.events else None)
        drops(roster, [key])


def test_saving_and_batches_change_no_choice():
    rng = random.Random(0)
    hosts = [i // 30 + rng.randrange(5) for i in range(600)]
    times = [i // 7 for i in range(600)]
    whole, saved = feed(densities(3), hosts, times), densities(3)
    batched, dropped = densities(3), []
    batched.on_drop = lambda key, model: dropped.append(key in batched and batched[key] is model)
    for start in range(0, 600, 37):
        part = slice(start, start + 37)
        saved = feed(sd.from_bytes(saved.to_bytes()), hosts[part], times[part])
        batched.learn_many(pd.DataFrame({"host": hosts[part], "x": 1.0}), t=times[part])
    assert whole.to_bytes() == saved.to_bytes() == batched.to_bytes()
    assert dropped == [False] * whole.dropped
    assert min(whole.dropped, whole.skipped) > 5


def test_a_merge_past_the_limit_drops_the_longest_silent_and_says_so():
    one, other, dropped = feed(densities(3), "abbb"), feed(densities(3), "cccd"), []
    one.on_drop = lambda key, _: dropped.append(key)
    with pytest.warns(DroppedKeyWarning, match="'a'"):
        one.merge(other)
    assert (set(one), dropped, one.n_events) == (set("bcd"), ["a"], 8)
    with pytest.warns(KeyLimitWarning, match="1 events were skipped"):
        densities(3).merge(feed(densities(3), "abcd"))


def test_as_an_error_the_warning_refuses_the_event():
    per_key = feed(densities(1), "a")
    before = per_key.to_bytes()
    with warnings.catch_warnings(action="error"), pytest.raises(KeyLimitWarning):
        feed(per_key, "b")
    assert per_key.to_bytes() == before


def test_a_skipped_event_reports_no_other_keys_drift():
    per_key, rng = sd.PerKey(sd.DensityDrift(), "host", key_limit=1), random.Random(0)
    for i in range(3000):
        per_key.update({"host": "a", "x": rng.gauss(5 * (i > 1500), 1)})
        if per_key.drift_detected:
            break
    per_key.update({"host": "b", "x": 0.0})
    assert (i < 2999, per_key.drift_detected, per_key.changes) == (True, False, [])


@pytest.mark.parametrize("is_outermost", [False, True])
def test_keys_that_wait_for_labels_are_active(is_outermost):
    model = sd.KNNClassifier()
    late = (
        sd.PerKey(sd.LateLabels(model), "host", 3)
        if is_outermost
        else sd.LateLabels(sd.PerKey(model, "host", 3))
    )
    for id in range(200):
        assert late.answer_one(id, {"host": id % 4, "x": 1.0}) == {}
    for id in sorted(range(200), key=lambda id: id % 4):
        late.label_one(id, "y")
    assert {host: model.n_events for host, model in late.items()} == {0: 50, 1: 50, 2: 50}
    assert (late.dropped, late.skipped, late.counts["learnt"]) == (0, 50, 150)


def test_keys_whose_clocks_began_in_1970_still_become_idle():
    model = sd.PerKey(sd.HistogramDensity(), "host", key_limit=10)
    for n in range(400):
        model.learn_one({"host": n % 10 + 10 * (n >= 200), "x": 1}, t=n + 1.7e9 * (n >= 20))
    assert sorted(model) == list(range(10, 20))
