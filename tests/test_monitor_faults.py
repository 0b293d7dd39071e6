"""What pages and what does not, on the kinds of series that an operator has."""

import datetime as dt
import functools

import numpy as np
import pandas as pd
import pytest
from scipy.signal import lfilter

import streamdens as sd
from benchmarks import hosts
from benchmarks.hosts import DAY, FAULT_DAY, HOUR
from streamdens.anomaly.paging.coasting import Coasting
from streamdens.service import demo
from tests.test_series import noise

START = 1_741_564_800.0  # a Monday's midnight


def pages(values, monitor=None, step=300.0, first=0):
    """The row that opens each incident, the last where it is open, and the incident."""
    frame = pd.DataFrame(values if isinstance(values, dict) else {"x": values})
    times = (START + step * (first + np.arange(len(frame)))).tolist()
    return hosts.pages(monitor or sd.Monitor(), frame, times)


def openings(*arguments, **more):
    return [first for first, *_ in pages(*arguments, **more)]


def office(seed, slope=0.6, day=DAY):
    """Four weeks of traffic with quiet weekends. It rises and falls over about `slope` hours."""
    days = np.arange(28 * day) / day
    hour = 24 * (days % 1)
    busy = 1 / (1 + np.exp((8.5 - hour) / slope)) / (1 + np.exp((hour - 17.5) / slope))
    usual = 100 + 600 * busy * np.where(days % 7 < 5, 1, 0.15)
    return usual * np.exp(0.04 * noise(len(days), seed))


@functools.cache
def trained(seed, zone):
    (times, frame), monitor = hosts.host(seed), sd.Monitor(time_zone=zone)
    monitor.learn_many(frame[:FAULT_DAY], t=times[:FAULT_DAY])
    return monitor.to_bytes(), frame, times


@pytest.mark.parametrize("zone", [hosts.ZONE, None])
@pytest.mark.parametrize("seed", range(3))
def test_a_healthy_host_is_quiet_when_the_clocks_change(seed, zone):
    saved, frame, times = trained(seed, zone)
    found = hosts.pages(sd.from_bytes(saved), frame[FAULT_DAY:], times[FAULT_DAY:])
    assert not [each for *_, each in found if {"requests", "cpu"} & set(each.causes)]
    assert len(found) <= 1


@pytest.mark.parametrize("fault", hosts.FAULTS)
@pytest.mark.parametrize("seed", range(2))
def test_a_fault_pages_and_closes_soon_after(seed, fault):
    saved, frame, times = trained(seed, hosts.ZONE)
    after = hosts.closing(sd.from_bytes(saved), frame, times, hosts.FAULTS[fault])
    assert after is not None
    assert after <= (16 if "0.5" not in fault else 4 * HOUR)


def test_a_slow_fill_pages_early():
    values = 40 + noise(3000)
    values[2000:] += np.linspace(0, 20, 1000)
    assert 2000 < openings(values)[0] < 2150


@pytest.mark.parametrize("seed", range(4))
def test_a_slow_fill_pages_under_a_daily_cycle(seed):
    values = 30 + 20 * np.sin(2 * np.pi * np.arange(11 * DAY) / DAY) + 2 * noise(11 * DAY, seed)
    values[10 * DAY :] += np.linspace(0, 10, DAY)
    assert 10 * DAY < next(row for row in openings(values) if row > 2 * DAY) < 10.7 * DAY


COURSES = {
    "a cycle of two hours": 6 * np.sin(2 * np.pi * np.arange(2400) / 120),
    "a trend": 0.05 * np.arange(2400),
    "a slow wander": lfilter([0.3], [1, -0.99], noise(2400, seed=1)),
}


@pytest.mark.parametrize("course", COURSES)
@pytest.mark.parametrize("start", [2000, 2030, 2060, 2090])
def test_recovery_is_no_second_incident_where_the_level_has_moved_on(course, start):
    values = COURSES[course] + noise(2400)
    values[start : start + 60] += 24
    ((first, last, _),) = [each for each in pages(values, step=1.0) if each[0] > 300]
    assert first == start
    assert start + 60 <= last < start + 80


def test_each_fault_of_the_demo_is_one_incident(monkeypatch):
    fleet, monitor, found = demo.Fleet(), sd.PerKey(sd.Monitor(), "host"), set()
    now = demo.time.time()
    monkeypatch.setattr(demo.time, "time", lambda: now + 9 * demo.FAULT_EVERY)
    for record in fleet.news():
        if incident := monitor.update(record, record.pop("at")):
            found.add(incident.start)
    late = sorted(start for start in found if start > now + demo.FIRST_FAULT - 500)
    assert np.diff(late).tolist() == [demo.FAULT_EVERY] * 11


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("kind", ["lognormal", "standard_t", "pareto"])
def test_heavy_tails_are_ordinary_and_a_gross_spike_among_them_is_not(kind, seed):
    shape = {"lognormal": (0, 0.7), "standard_t": (3,), "pareto": (3,)}[kind]
    values = getattr(np.random.default_rng(seed), kind)(*shape, 6001)
    values[-1] = 2.5 * values.max()
    *false, last = [row for row in openings(values) if row > 1000]
    assert len(false) <= 3  # in 17 days
    assert last == 6000


@pytest.mark.parametrize("length", [1, 4])
def test_bursts_that_a_series_keeps_having_stop_paging(length):
    rng, values = np.random.default_rng(0), 2 + 0.1 * noise(9000)
    for start in rng.integers(0, 8800, 60):
        values[start : start + length] = rng.uniform(60, 100)
    values[8900:8960] = 90
    *false, last = [row for row in openings(values) if row > 2000]
    assert len(false) <= 4  # of 45, and those are near the highest
    assert all(values[row] > 90 for row in false)
    assert 8900 <= last < 8930


def test_an_outage_that_lasts_pages_however_often_it_comes():
    values, starts = noise(5000), list(range(1000, 5000, 350))
    for start in starts:
        values[start : start + 40] += 15
    assert openings(values) == pytest.approx(starts, abs=2)


@pytest.mark.parametrize("left", [0.0, 0.1])
def test_an_hour_without_traffic_pages_each_time_by_day_and_by_night(left):
    values, starts = office(0), [15 * DAY + 125 + 29 * HOUR * i for i in range(9)]
    for start in starts:
        values[start : start + HOUR] *= left
    assert [row for row in openings(values) if row > 15 * DAY] == pytest.approx(starts, abs=2)


@pytest.mark.parametrize("length", [1, 3, 12])
def test_a_flag_that_says_up_pages_each_time_that_it_falls(length):
    values, starts = np.ones(6000), list(range(2000, 6000, 630))
    for start in starts:
        values[start : start + length] = 0
    assert openings(values) == pytest.approx(starts, abs=2)


def test_a_long_spell_without_errors_is_no_stuck_sensor():
    values = np.random.default_rng(0).poisson(0.05, 3000).astype(float)
    values[2000:] = 0
    assert not openings(values)


@pytest.mark.parametrize("seed", range(2))
def test_a_cycle_that_grows_is_quiet_though_each_peak_is_a_record(seed):
    days = np.arange(28 * DAY) / DAY
    values = (100 + 60 * np.sin(2 * np.pi * days)) * (1 + days / 10)
    assert not [
        row for row in openings(values * np.exp(0.03 * noise(len(days), seed))) if row > 7 * DAY
    ]


@pytest.mark.parametrize("seed", range(2))
def test_a_first_weekend_with_gentle_slopes_does_not_spoil_the_next(seed):
    monitor, day = sd.Monitor(time_zone="UTC"), 5 * DAY
    found = openings(office(seed, day=day)[: 21 * day], monitor, step=60.0)
    assert len([row for row in found if row > 7.5 * day]) <= 1


@pytest.mark.parametrize("hours", [-1, 1])
@pytest.mark.parametrize(("slope", "more"), [(0.08, 0.0), (1.0, 0.05)])
def test_without_a_zone_a_pattern_may_move_by_an_hour(slope, more, hours):
    false = []
    for seed in range(4):
        values = office(seed, slope) * np.exp(more * noise(28 * DAY, seed + 9))
        values[20 * DAY :] = np.roll(values, hours * HOUR)[20 * DAY :]
        false += [row for row in openings(values) if row > 20 * DAY]
    assert len(false) <= 1  # in 32 days


@pytest.mark.parametrize("seed", range(3))
def test_a_lasting_rise_in_traffic_does_not_page_again_each_morning(seed):
    values, start = office(seed), 15 * DAY + 11 * HOUR
    values[start:] *= 1.5
    assert [row for row in openings(values) if start <= row < start + 1000] == pytest.approx(
        [start], abs=2
    )


def test_bursts_upwards_do_not_hide_a_fall():
    values = noise(3000)
    for start in range(200, 2800, 130):
        values[start : start + 4] += 40
    values[2900:2904] -= 12
    assert 2900 <= openings(values)[-1] < 2904


def test_a_pattern_without_noise_is_quiet_once_it_is_known():
    values = lfilter([0.8], [1, -0.2], 20.0 + 60 * (np.arange(14 * DAY) % DAY // 108 == 1))
    assert not [row for row in openings(values.round(6)) if row > 4 * DAY]


@pytest.mark.parametrize(("after", "size", "length"), [(200, 12, 1), (1200, 10, 1), (1200, 3, 40)])
def test_small_faults_are_seen_after_a_lasting_change(after, size, length):
    values = noise(3300)
    values[2000:] += 200
    values[2000 + after : 2000 + after + length] += size
    change, fault = openings(values)
    assert change == 2000
    assert 0 <= fault - 2000 - after < length


@pytest.mark.parametrize(
    "policy",
    [
        {},
        {"min_severity": "warning", "hold": 4, "span": 90, "direction": "up"},
        {
            "threshold": 0.9,
            "quiet": 3,
            "span": dt.timedelta(hours=9),
            "hold": dt.timedelta(hours=1),
        },
    ],
)
def test_the_short_way_through_an_incident_gives_what_the_long_way_does(policy, monkeypatch):
    def lived():
        monitor, found = sd.Monitor(**policy), []
        for row, event in enumerate(events):
            found.append((monitor.update(event, START + 300 * row), monitor.incidents))
            if row % 700 == 0:
                monitor.accept()
        return found, monitor.to_bytes()

    rng, values = np.random.default_rng(0), noise(3 * 2500).reshape(-1, 3)
    for start in rng.integers(150, 2500, 24):
        values[start : start + rng.integers(1, 200), rng.integers(3)] += rng.normal(0, 30)
    values[rng.random(values.shape) < 0.2] = np.nan
    events, step, taken = [dict(enumerate(row)) for row in values.tolist()], Coasting.step, []
    monkeypatch.setattr(Coasting, "step", lambda *given: taken.append(step(*given)) or taken[-1])
    short = lived()
    monkeypatch.setattr(Coasting, "step", lambda *_: False)
    assert lived() == short
    assert sum(taken) > 500


def test_so_it_does_with_a_density_detector(monkeypatch):
    def lived():
        monitor = sd.Monitor(sd.DensityDetector(capacity=200), span=150)
        return [monitor.update(value) for value in values], monitor.to_bytes()

    values = noise(1200)
    values[500:560] += 30
    values[700:] += 30 * (np.arange(500) % 7 > 0)
    short = lived()
    monkeypatch.setattr(Coasting, "step", lambda *_: False)
    assert lived() == short
    assert short[0][559].events == 60


@pytest.mark.parametrize(("first", "unit"), [(0, 1e-200), (0, 1e200), (1e300, 1), (1e-300, 1)])
def test_extreme_units_and_an_absurd_first_value_hide_no_fault(first, unit):
    values = 10 + noise(700)
    values[[0, 600, 601, 602]] = first, 30, 30, 30
    ((row, _, incident),) = pages(unit * values)
    assert (row, incident.value) == (600, 30 * unit)
    assert np.divide(incident.expected, unit) == pytest.approx((7, 13), abs=1)


@pytest.mark.parametrize("slope", [0.01, 0.1, 1])
def test_a_noisy_line_is_quiet(slope):
    assert openings(slope * np.arange(3000) + noise(3000)) == []


@pytest.mark.parametrize("seed", [8, 17])
def test_less_traffic_on_a_morning_rise_does_not_pass_for_a_change_of_the_clocks(seed):
    saved, frame, times = trained(seed, None)
    fault = hosts.FAULTS["30% less traffic for 2 hours"]
    assert hosts.closing(sd.from_bytes(saved), frame, times, fault) is not None


def test_the_first_weekend_is_learnt_as_it_was():
    saved, frame, times = trained(26, hosts.ZONE)
    rows = slice(FAULT_DAY, 21 * DAY)
    found = hosts.pages(sd.from_bytes(saved), frame[rows], times[rows])
    assert not [each for *_, each in found if "requests" in each.causes]


def test_a_page_says_what_was_seen_and_what_was_expected():
    values = 80 + 5 * noise(1000)
    values[900] = 200
    ((first, _, incident),) = pages({"latency": values})
    assert (first, incident.severity, incident.kind, incident.value) == (
        900,
        "critical",
        "value",
        200,
    )
    assert incident.expected == pytest.approx((65, 95), abs=5)
    assert "latency was 200, where" in str(incident)


@pytest.mark.parametrize("change", [lambda v: 2 * v, lambda v: v + 100])
def test_a_second_fault_is_an_incident_of_its_own(change):
    values = 100 + 50 * (np.arange(12 * DAY) % DAY >= DAY / 2) + 2 * noise(12 * DAY)
    values[9 * DAY + 20 :] = change(values[9 * DAY + 20 :])
    values[10 * DAY + 60 : 10 * DAY + 120] += 60
    monitor = sd.Monitor(time_zone="UTC")
    deploy, outage = [each for each in pages(values, monitor) if each[0] > 2 * DAY]
    assert deploy[:2] == [9 * DAY + 20, 12 * DAY - 1]
    assert outage[:2] == [10 * DAY + 60, 10 * DAY + 126]
    assert monitor.incidents == [deploy[2]]


@pytest.mark.parametrize("after", [1, 10, 100])
def test_an_accepted_level_is_normal(after):
    monitor = sd.Monitor()
    assert openings(np.r_[noise(1000), 40 + noise(after, seed=1)], monitor) == [1000]
    monitor.accept()
    assert monitor.incidents == []
    later = 40 + noise(400, seed=2)
    later[300:310] -= 12
    assert openings(later, monitor, first=1000 + after) in ([300], [302])


def test_a_counter_is_judged_by_its_rate():
    counts = np.random.default_rng(0).poisson(600, 4000) * 1.0
    counts[3500:3520] = 0
    total = np.concatenate([part.cumsum() for part in np.split(counts, [900, 1700, 3000])])
    ((first, last, incident),) = pages(total)
    assert (first, incident.value) == (3500, 0)
    assert 3520 <= last < 3532
    assert incident.expected == pytest.approx((1.75, 2.25), abs=0.1)


ROWS = np.arange(2000)
UNEVEN = (ROWS + 500 * (ROWS > 700)) * 1.0


@pytest.mark.parametrize(
    "column",
    [
        UNEVEN,
        START + 300 * ROWS + 50 * noise(2000, seed=3) ** 2,
        1000 * (START + 300 * ROWS),
        pd.to_datetime(START + 300 * ROWS, unit="s"),
        5 + 0.37 * ROWS,
        500 - 0.37 * ROWS,
    ],
    ids=["serial", "received", "milliseconds", "date", "rising line", "falling line"],
)
def test_a_column_that_only_counts_on_has_no_effect(column):
    values = noise(2000)
    values[1500:1520] += 20
    assert pages({"x": values, "other": column}) == pages(values)


@pytest.mark.parametrize("seed", range(4))
def test_rare_errors_are_ordinary_and_a_burst_is_not(seed):
    values = np.r_[np.random.default_rng(seed).poisson(0.05, 15 * DAY), np.zeros(20), 12.0]
    *false, last = openings(values)
    assert len(false) <= 1
    assert last == len(values) - 1


@pytest.mark.parametrize(
    ("days", "length"),
    [(range(3, 12), 6), (range(8, 44, 7), 3), ([8, 39, 69, 100], 2)],
    ids=["daily", "weekly", "monthly"],
)
def test_a_routine_stops_paging_and_a_far_larger_one_does_not(days, length):
    starts = [48 * day + 6 for day in days]
    values = noise(starts[-1] + 48)
    for start in starts:
        values[start : start + length] += 200 if start == starts[-1] else 40
    assert openings(values, step=1800.0) in ([*starts[:n], starts[-1]] for n in (1, 2))


def test_a_brief_departure_is_a_warning_that_may_become_critical():
    values = noise(4200)[-1200:]
    values[[90, 900, 1100, 1101]] = 7.5, 7.5, 7.5, 30
    assert openings(values) == [1101]
    found = pages(values, sd.Monitor(min_severity="warning"))
    assert [(first, each.severity) for first, _, each in found] == [
        (900, "warning"),
        (1100, "critical"),
    ]


@pytest.mark.parametrize(
    ("policy", "expected"),
    [
        ({}, [600, 900]),
        ({"direction": "up"}, [600]),
        ({"direction": {"x": "down"}}, [900]),
        ({"direction": {"other": "down"}}, [600, 900]),
        ({"hold": 5}, [904]),
        ({"hold": dt.timedelta(minutes=30)}, [906]),
    ],
)
def test_policy_is_taken_anew_and_changes_nothing_that_is_learnt(policy, expected):
    values, plain = noise(1200), sd.Monitor()
    values[600:602] += 30
    values[900:950] -= 30
    pages(values[:500], plain)
    monitor = sd.from_bytes(plain.to_bytes())
    monitor.mutate(policy)
    assert [500 + row for row in openings(values[500:], monitor, first=500)] == expected
    pages(values[500:], plain, first=500)
    assert monitor.expected_one(0.0) == plain.expected_one(0.0)
    assert sd.from_bytes(monitor.to_bytes())._get_params().items() >= policy.items()


def test_a_bad_policy_is_refused_and_the_old_one_stays():
    monitor = sd.Monitor(hold=3)
    for name, value in ("hold", 0), ("direction", {"x": "left"}), ("min_severity", "info"):
        with pytest.raises(ValueError, match=name):
            setattr(monitor, name, value)
    assert (monitor.hold, monitor.direction) == (3, "both")


@pytest.mark.parametrize("detector", [sd.SeriesDetector, sd.DensityDetector])
@pytest.mark.parametrize("is_checked", [True, False])
def test_a_stream_that_stops_is_a_silence(detector, is_checked):
    monitor, due = sd.Monitor(detector()), START + 300 * 500
    pages(noise(500), monitor)
    assert monitor.check(due + 600) is None
    if is_checked:
        assert monitor.check(due + 3600).start == due
    ((first, last, incident),) = pages(noise(50, seed=1), monitor, first=530)
    assert (first, last, incident.kind, incident.start) == (0, 7, "silence", due)


def test_a_measurement_that_stops_is_a_silence_and_its_incident_stays_open():
    values, monitor = noise(700), sd.Monitor()
    values[600:605] += 30
    values[605:] = np.nan
    fault, silence = pages({"x": values, "y": noise(700, seed=1)}, monitor)
    assert monitor.incidents == [fault[2], silence[2]]
    assert (silence[2].kind, silence[2].causes) == ("silence", {"x": 1})
    assert (silence[0], silence[2].start) == (611, START + 300 * 605)
    monitor.accept()
    assert not pages({"y": noise(100)}, monitor, first=700)


def test_closed_hours_become_routine_and_a_silence_by_day_still_pages():
    rows = np.arange(30 * DAY)
    rows = rows[(rows % DAY >= 9 * HOUR) & (rows % DAY < 17 * HOUR) & (rows // DAY % 7 < 5)]
    rows = rows[(rows < 29 * DAY + 11 * HOUR) | (rows >= 29 * DAY + 13 * HOUR)]
    found = hosts.pages(sd.Monitor(), pd.DataFrame(noise(len(rows))), (START + 300 * rows).tolist())
    late = [each.start for *_, each in found if each.start > START + 14 * 86400]
    assert late == [START + 300 * (29 * DAY + 11 * HOUR)]


def test_local_times_that_skip_an_hour_are_no_silence():
    times = pd.date_range("2025-03-28", "2025-03-31", freq="5min", tz=hosts.ZONE).tz_localize(None)
    assert not hosts.pages(sd.Monitor(), pd.DataFrame(noise(len(times))), list(times))


def test_each_measurement_has_its_own_incident_life():
    values, monitor, found = noise(20 * 450).reshape(-1, 20), sd.Monitor(), []
    values[400:420, 7] += 30
    for row, own in enumerate(values):
        for j, value in enumerate(own):
            if incident := monitor.update({f"m{j}": value}, START + 300 * row):
                found.append((row, incident.start))
    assert {start for _, start in found} == {START + 300 * 400}
    assert found[0][0] == 400
    assert 427 <= found[-1][0] <= 432


def test_history_gives_the_same_monitor_as_living_through_it():
    saved, frame, times = trained(0, None)
    hosts.pages(lived := sd.Monitor(), frame[:FAULT_DAY], times[:FAULT_DAY])
    assert lived.to_bytes() == saved


@pytest.mark.parametrize(
    ("seconds", "value", "expected"), [(8, 2.5, []), (30, 0.5, []), (90, 0.5, [1120])]
)
def test_a_sample_that_is_repeated_for_under_a_minute_is_no_stuck_sensor(seconds, value, expected):
    values = noise(1400)
    values[1000 : 1000 + 2 * seconds] = value
    assert openings(values, step=0.5) == expected
