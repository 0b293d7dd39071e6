"""Several topics and partitions in one run."""

import json
import signal
import time

from streamdens.io.brokers import kafka_fetcher
from streamdens.io.brokers.address import parse_address
from streamdens.io.brokers.kafka import KafkaSource

from ..servers import END, OPTIONS, STOP, answered, answered_across_kills, numbered
from ..support import events_saved

AN_HOUR_AGO = int(time.time() - 3600) * 1000


def by_number(event):
    return AN_HOUR_AGO + event["n"]


def test_killed_runs_read_each_record_of_two_topics_once_in_time_order(
    topic, labels, start, folder
):
    rows = numbered(range(12_000))
    topic.create(3).send([row for row in rows if row["n"] % 10], timestamp=by_number)
    labels.create(2).send(rows[::10], timestamp=by_number)
    numbers = answered_across_kills(start, f"{topic.url},{labels.name}", len(rows))
    assert events_saved(folder / "model") == len(rows)
    assert list(dict.fromkeys(numbers)) == list(range(len(rows)))


def test_json_behind_the_schema_registrys_prefix_is_read(topic, cli):
    plain = [json.dumps(row).encode() for row in numbered(range(3))]
    number, guid = b"\0" + (0x7B0A).to_bytes(4, "big"), b"\1" + bytes(range(240, 256))
    topic.create().send([number + plain[0], plain[1], guid + plain[2], number + b"\x02\x06cat"])
    cli("classify", topic.url, *OPTIONS).assert_refused("offset 3", "Schema Registry", "Avro")
    assert answered() == [0, 1, 2]


def test_a_second_topic_can_be_added_and_dropped(topic, labels, cli, start, folder):
    topic.create().send(numbered(range(5)))
    first = start("classify", topic.url, *OPTIONS)
    first.wait_for_events(folder / "model", 5)
    first.finish(signal.SIGKILL)
    topic.send(numbered(range(5, 8)))
    labels.create().send([*numbered(range(8, 10)), STOP])
    both = f"{topic.url},{labels.name}"
    cli("classify", both, *OPTIONS).assert_refused(f"topic {labels.name}, partition 0, offset 2")
    topic.send([*numbered([10]), STOP])
    cli("classify", topic.url, *OPTIONS).assert_refused(END)
    cli("classify", both, *OPTIONS).assert_refused(END)
    assert answered() == list(range(11))


def test_a_missing_or_quiet_topic_holds_nothing_up(topic, labels, start, folder):
    topic.create(2).send(numbered(range(10)))
    process = start("classify", f"{topic.url},{labels.name}", *OPTIONS)
    process.wait_for_events(folder / "model", 10)
    assert f"waiting for {labels.url}" in process.messages()
    labels.create(2)
    process.wait_for_message(f"connected to {labels.url}")
    topic.send(numbered(range(10, 20)))
    process.wait_for_events(folder / "model", 20)
    labels.send(numbered([20]))
    process.wait_for_events(folder / "model", 21)
    assert "does not give them" not in process.messages()


def test_a_partition_that_is_added_during_a_run_is_read(topic, start, folder):
    topic.create().send(numbered(range(5)))
    process = start("classify", topic.url, *OPTIONS)
    process.wait_for_events(folder / "model", 5)
    topic.grow(3)
    topic.send(numbered(range(5, 20)))
    process.wait_for_events(folder / "model", 20)
    assert "waiting for partition" not in process.messages()


def test_a_topic_that_is_far_ahead_is_held_in_bounded_memory(topic, labels, monkeypatch):
    monkeypatch.setattr(kafka_fetcher, "HELD_BYTES", 2**20)
    rows = numbered(range(24_000), pad="x" * 1000)
    topic.create().send(rows[12_000:], timestamp=by_number)
    labels.create().send(rows[:12_000], timestamp=by_number)
    source = KafkaSource(parse_address(f"{topic.url},{labels.name}", None))
    most = 0
    for n, (mark, _, (_, cells)) in zip(
        range(len(rows)), filter(None, source.records()), strict=False
    ):
        assert cells[0] == n
        most = max(most, len(mark[0].fetched))
        source.advance(mark)
    source.close()
    assert most < 3 * kafka_fetcher.BATCH
