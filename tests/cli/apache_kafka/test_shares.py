"""Several runs that each take some partitions of a keyed topic."""

import random
import signal

import pytest

import streamdens
from streamdens.io.brokers import kafka_fetcher

from ..servers import OPTIONS, answered, numbered

SHARES = {"a": "0,3", "b": "1-2", "c": "4"}


def readings(count, seed):
    rng, rows = random.Random(seed), []
    for _ in range(count):
        host = rng.randrange(20)
        load = round(rng.gauss(host, 1), 3)
        rows.append({"host": f"web-{host}", "load": load, "busy": "ny"[load > host]})
    return rows


@pytest.fixture
def stop_at_end(monkeypatch):
    """Interrupt a run in this process once it has read all that its partitions hold."""
    fetch = kafka_fetcher.Fetcher.fetch

    def fetch_or_stop(fetcher):
        partitions = fetcher.partitions
        if partitions and not any(each.has_more or each.fetched for each in partitions):
            signal.raise_signal(signal.SIGINT)
        else:
            fetch(fetcher)

    monkeypatch.setattr(kafka_fetcher.Fetcher, "fetch", fetch_or_stop)


def by_key(path):
    return {key: model.to_bytes() for key, model in streamdens.load(path).items()}


@pytest.mark.parametrize(
    "command",
    [["classify", "--target", "busy"], ["monitor", "--ignore", "busy"]],
    ids=lambda command: command[0],
)
def test_merged_states_equal_one_run_key_by_key_and_go_on(new_topic, cli, stop_at_end, command):
    def run(state, query=""):
        arguments = [*command[1:], "--by", "host", "--state", state]
        result = cli(command[0], topic.url + query, *arguments)
        assert result.code == 0, result.err

    (topic := new_topic(5)).send(readings(1000, seed=0), key="host")
    run("whole")
    for state, partitions in SHARES.items():
        run(state, f"?partitions={partitions}")
    assert all(0 < len(by_key(state)) < 20 for state in SHARES)
    assert "several states" not in cli("merge", *SHARES, "--output", "merged").err
    assert len(by_key("whole")) == 20
    assert by_key("merged") == by_key("whole")

    topic.send(readings(200, seed=1), key="host")
    run("whole")
    run("merged")
    assert streamdens.load("merged").n_events == 1200
    assert by_key("merged") == by_key("whole")


def test_a_run_keeps_its_place_in_a_partition_that_it_leaves_out(new_topic, cli, stop_at_end):
    (topic := new_topic(2)).send(numbered(range(4)))
    result = cli("classify", f"{topic.url}?partitions=1,7", *OPTIONS)
    assert "has partitions 0 to 1; this run reads 1\n" in result.err
    topic.send(numbered(range(4, 8)))
    topic.delete_before(1, partition=0)
    assert cli("classify", f"{topic.url}?partitions=0", *OPTIONS).code == 0
    assert cli("classify", topic.url, *OPTIONS).code == 0
    assert answered() == [1, 3, 2, 4, 6, 5, 7]


def test_a_merge_keeps_no_offset_that_two_states_have(new_topic, cli, stop_at_end):
    (topic := new_topic(3)).send(numbered(range(6)))
    for state, partitions in ("a", "0,2"), ("b", "1,2"):
        cli("classify", f"{topic.url}?partitions={partitions}", *OPTIONS[:4], "--state", state)
    assert "several states have read partition 2" in cli("merge", "a", "b", "--output", "c").err
    positions = cli("info", "c", "--json").summary["positions"]
    assert positions == {f"kafka:{topic.name}": {"0": 2, "1": 2}}


def test_partitions_that_are_added_are_announced(new_topic, reader, caplog, monkeypatch):
    monkeypatch.setattr(kafka_fetcher, "SURVEY_SECONDS", 0.1)
    running = reader(f"{(topic := new_topic(2)).url}?partitions=1-2")
    running.reach({1: 0})
    topic.grow(4)
    topic.send(numbered(range(4)))
    assert sorted(running.read(2)) == [1, 2]
    assert "has partitions 0 to 3; this run reads 1, 2" in caplog.text
