"""Monitors that 0.2.0 saved. In those with an incident, latency was 40 too high for 20 events."""

import numpy as np
import pandas as pd
import pytest

import streamdens as sd
from benchmarks import hosts
from tests.make_fixtures import FIXTURES, FURTHER
from tests.test_formats import open_saved
from tests.test_monitor_faults import START, openings
from tests.test_series import noise

LEARNT, ONSET = 2700, START + 300 * 2680


@pytest.mark.parametrize("name", ["series.model", "series.pickle", "density.model"])
def test_it_keeps_its_incident_and_its_history_and_does_not_page_for_the_upgrade(name):
    monitor = open_saved(FIXTURES / "open-incident" / name)
    (incident,) = monitor.incidents
    assert (incident.start, incident.events, monitor.n_events) == (ONSET, 20, LEARNT)
    assert next(iter(incident.causes)) == "latency"
    assert sd.from_bytes(monitor.to_bytes()).incidents == [incident]
    rows = np.arange(LEARNT, LEARNT + 2500)
    frame = pd.DataFrame({"latency": 80 + noise(len(rows)) + 40 * (rows < LEARNT + 50)})
    expected = [ONSET]
    if name.startswith("series"):  # a day's traffic at night is a fault only to one that remembers
        frame["requests"] = 100 + 50 * (rows % 288 >= 144) + 2 * noise(len(rows), seed=1)
        frame.loc[230:240, "requests"] += 50
        expected.append(START + 300 * rows[230])
    found = hosts.pages(monitor, frame, (START + 300 * rows).tolist())
    assert [each.start for *_, each in found] == expected
    assert 50 < found[0][1] < 62


@pytest.mark.parametrize("name", ["Monitor.model", "Monitor.pickle"])
def test_a_calm_one_stays_calm_and_knows_a_fault_at_once(name):
    monitor = open_saved(FIXTURES / "format-2" / name)
    assert (monitor.n_events, monitor.incidents) == (120, [])
    assert monitor.score_one(FURTHER["queries"][0] | {"a": 100.0}) > 0.99
    assert not any(monitor.update(x, t) for x, _, t in FURTHER["events"])
    assert monitor.n_events == 320


def test_a_detector_that_has_learnt_alone_gives_a_monitor_its_pattern():
    detector, rows = sd.SeriesDetector(), np.arange(2700)
    detector.learn_many(50 * (rows % 288 >= 144) + noise(2700), t=START + 300 * rows)
    low, high = sd.Monitor(detector, time_zone="UTC").expected_one(0.0, START + 300 * 2800)[0]
    assert 44 < low < 50 < high < 56


def test_it_knows_the_blips_of_such_a_detector_too():
    rng, detector = np.random.default_rng(0), sd.SeriesDetector()
    values = 80 + 4 * noise(3600) + (rng.random(3600) < 0.01) * rng.uniform(100, 300, 3600)
    values[-1] = 3000
    detector.learn_many(pd.DataFrame({"x": values[:3000]}), t=START + 300 * np.arange(3000))
    assert openings(values[3000:], sd.Monitor(detector), first=3000) == [599]
