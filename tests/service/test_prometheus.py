"""Samples from a real Prometheus, and alerts to a real Alertmanager."""

import json
import random
import signal
import threading
import time
from contextlib import ExitStack
from pathlib import Path

import pytest

from streamdens import DensityDrift, Monitor, PerKey
from streamdens.io import InputError
from streamdens.io.brokers.address import parse_address
from streamdens.io.positions import from_notes, to_notes
from streamdens.io.prometheus import alertmanager as sending
from streamdens.io.prometheus.api import labels_of, series_name
from streamdens.io.prometheus.source import PrometheusSource
from streamdens.run import DriftDetection, Monitoring, Runner, alerts
from streamdens.run.jobs import rounds

from ..cli.support import PATIENCE, make_rows, wait_until
from ..cli.test_monitor import ROWS as METRICS
from . import prometheus as servers


@pytest.fixture
def ending():
    with ExitStack() as stack:
        yield stack.callback


@pytest.fixture
def target(ending):
    ending((made := servers.Target({"a": 50, "b": 80, "c": 20})).server_close)
    ending(made.shutdown)
    return made


@pytest.fixture
def prometheus(folder, target, ending):
    ending((made := servers.prometheus(folder, target, "--query.max-samples=2000")).stop)
    return made


@pytest.fixture
def manager(folder, ending, monkeypatch):
    monkeypatch.setattr(sending, "SHORTEST_SECONDS", 2)
    monkeypatch.setattr(sending, "RETRY_SECONDS", 0.1)
    ending((made := servers.alertmanager(folder)).stop)
    return made


def write_past(folder, target, step, count, faulty=()):
    """Store the target's series up to now. Host a has a fault at the `faulty` steps."""
    noise, first = random.Random(0), time.time() // step * step - count * step
    same = f'instance="127.0.0.1:{target.port}",job="shop"'
    past = {
        (round(first + n * step, 3), host): noise.gauss(
            level + 99 * (host == "a" and n in faulty), 1
        )
        for host, level in target.levels.items()
        for n in range(count)
    }
    lines = [f'latency{{host="{h}",{same}}} {value} {at}\n' for (at, h), value in past.items()]
    servers.backfill(folder, lines)
    return past


def read(source, count):
    samples, deadline = [], time.monotonic() + PATIENCE
    for record in source.records():
        assert time.monotonic() < deadline
        if record:
            mark, _, (_, (at, series, value)) = record
            source.advance(mark)
            samples.append(((at, labels_of(series)["host"]), value))
            if len(samples) == count:
                break
    return samples


def test_history_comes_whole_in_pages_and_goes_on_within_a_step(folder, target, prometheus):
    past = write_past(folder, target, step=60, count=1500)
    address = parse_address(prometheus.start().source, None)
    first, second = (PrometheusSource(address, "latency", None, "1m") for _ in range(2))
    samples = read(first, 1000)
    second.resume(from_notes(to_notes(first.positions())))
    assert samples + read(second, 3500) == sorted(past.items())
    with pytest.raises(InputError, match="parse error"):
        read(PrometheusSource(address, "rate(", None, None), 1)


def test_a_fault_an_outage_and_a_vanished_series_each_give_one_alert(
    folder, target, prometheus, manager, ending, monkeypatch
):
    def names():
        return sorted((a["labels"]["alertname"], a["labels"].get("host")) for a in manager.alerts())

    monkeypatch.setattr(alerts, "OUTAGE_SECONDS", 0.5)
    monkeypatch.setattr(rounds, "_ROUND", 1.0)
    PerKey(Monitor(), "series").update({"series": "a", "value": 1.0}, t=1.0)  # compiles
    write_past(folder, target, step=0.5, count=2000, faulty=range(1000, 1100))
    prometheus.start()
    scrapes = "/api/v1/query?query=count_over_time(up[1m])>30"
    wait_until(lambda: prometheus.get(scrapes).json["data"]["result"])
    rows, model = [], PerKey(Monitor(), "series")
    options = {"query": "latency", "history": "1h", "step": "500ms", "time": "time"}
    options |= {"alertmanager": manager.start().url, "output": rows.append}
    runner = Runner(Monitoring(), model, prometheus.source, **options)
    (thread := threading.Thread(target=runner.run)).start()
    ending(thread.join)
    ending(runner.stop)
    wait_until(lambda: runner._source.position and runner._source.position.scrapes)
    assert runner.events >= 6000
    assert (runner.summary()["incidents"], rows, names()) == (0, [], [])

    target.levels["b"] = 500
    wait_until(lambda: ("StreamdensIncident", "b") in names())
    (alert,) = manager.alerts()
    expected = {"metric": "latency", "job": "shop", "severity": "critical"}
    assert expected.items() <= alert["labels"].items()
    seen = {name: float(alert["annotations"][name]) for name in ("value", "low", "high")}
    assert 50 < seen["low"] < 80 < seen["high"] < 110 < 490 < seen["value"]
    target.levels["b"] = 80
    wait_until(lambda: not names())

    prometheus.stop()
    wait_until(lambda: names() == [("StreamdensSourceDown", None)])
    time.sleep(6)  # long enough for each series to seem silent
    events = runner.events
    prometheus.start()
    wait_until(lambda: not names() and runner.events > events + 9)
    assert {labels_of(row["series"])["host"] for row in rows} == {"b"}

    del target.levels["c"]
    wait_until(lambda: names() == [("StreamdensIncident", "c")])
    assert manager.alerts()[0]["labels"]["kind"] == "silence"


def test_the_command_waits_for_prometheus_and_keys_by_series(folder, target, prometheus, start):
    write_past(folder, target, step=60, count=100)
    source = prometheus.source.replace("//", "//me:hunter2@")
    process = start("monitor", source, "--query", "latency", "--step", "1m", "--state", "model")
    process.wait_for_message("waiting for prometheus://127.0.0.1")
    prometheus.start()
    process.wait_for_events(Path("model"), 300)
    code, _ = process.finish(signal.SIGTERM)
    assert (code, "hunter2" in process.messages()) == (0, False)
    assert ["keys", "3"] in map(str.split, process.messages().splitlines())


def test_an_incident_that_alertmanager_missed_comes_after_a_restart(manager, caplog):
    def monitoring():
        model = PerKey(Monitor(), ["2 hosts", "alertname"])
        return Runner(Monitoring(), model, time="at", state="model", alertmanager=manager.url)

    key = {"2 hosts": '"}\n<b>', "alertname": "mine"}
    with monitoring() as runner:
        rows = runner.feed_all([row | key for row in METRICS[:900]])
    assert [row["status"] for row in rows] == ["open", "closed"]
    assert "waiting for Alertmanager" in caplog.text
    manager.start()
    with monitoring():
        wait_until(manager.alerts)
        labels = manager.alerts()[0]["labels"]
        assert (labels["_2_hosts"], labels["exported_alertname"]) == tuple(key.values())
        wait_until(lambda: not manager.alerts())
    monitoring().close()
    assert manager.alerts() == []


def test_an_open_incident_is_repeated_to_an_alertmanager_that_restarts(manager, monkeypatch):
    monkeypatch.setattr(sending, "REPEAT_SECONDS", 0.2)
    with Runner(Monitoring(), Monitor(), time="at", alertmanager=manager.start().url) as runner:
        runner.feed_all(METRICS[:650])
        wait_until(manager.alerts)
        manager.stop()
        wait_until(manager.start().alerts)


def test_a_change_fires_and_resolves(manager):
    rows = [{"mass": row["mass"] + 9 * (n > 1500)} for n, row in enumerate(make_rows(2000))]
    with Runner(DriftDetection(), DensityDrift(), alertmanager=manager.start().url) as runner:
        changes = runner.feed_all(rows)
    alert = manager.alerts()[0]
    assert alert["labels"]["feature"] == "mass"
    assert alert["annotations"]["summary"] in [change["description"] for change in changes]
    wait_until(lambda: not manager.alerts())


@pytest.mark.parametrize("name", [{}, {"__name__": "up"}, {"__name__": "http.ms{"}])
def test_any_labels_survive_as_a_name(name):
    labels = name | {"a": 'x",b="y', "é.b": "\\", "c": "}\n"}
    assert labels_of(series_name(labels)) == labels


def test_mistakes_in_the_options_are_named(cli):
    Path("events.jsonl").write_text(json.dumps({"a": 1}))
    source = "monitor", "prometheus://127.0.0.1:1"
    cli(*source).assert_refused("--query")
    cli(*source, "--query", "up", "--history", "fortnight").assert_refused("--history is")
    cli(*source, "--query", "up", "--step", "0").assert_refused("--step")
    cli("monitor", "events.jsonl", "--query", "up").assert_refused("prometheus://")
    cli("monitor", "events.jsonl", "--alertmanager", "localhost").assert_refused("takes a URL")
    cli("detect", "events.jsonl", "--alertmanager", "http://127.0.0.1:1").assert_refused("monitor")
