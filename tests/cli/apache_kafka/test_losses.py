"""Events that Kafka deletes are never passed over without a word."""

import re
import signal
from pathlib import Path

import confluent_kafka
import pytest

from streamdens.catalog import load_with_notes, save_with_notes
from streamdens.io.brokers import kafka_fetcher
from streamdens.io.brokers.address import parse_address
from streamdens.io.brokers.kafka import KafkaSource
from streamdens.io.errors import InputError
from streamdens.run.state import load_state

from ..servers import END, OPTIONS, STOP, answered, numbered
from ..support import wait_until


def accepting(topic, result):
    return f"{topic.url}?{re.search('accept-loss=[0-9a-f]+', result.err)[0]}"


def offsets_saved(topic):
    positions = load_state(Path("model")).positions if Path("model").exists() else {}
    return positions[f"kafka:{topic.name}"].offsets if positions else None


def test_one_loss_is_measured_and_accepted_and_the_next_is_not(topic, cli):
    topic.create().send([*numbered(range(10)), STOP, *numbered(range(11, 1500)), STOP])
    cli("classify", topic.url, *OPTIONS).assert_refused(END)
    topic.delete_before(1200)
    stopped = cli("classify", topic.url, *OPTIONS)
    stopped.assert_refused("no longer has offset 10 of partition 0", "up to 1,190 events")
    url = accepting(topic, stopped)
    topic.delete_before(1300)
    cli("classify", url, *OPTIONS).assert_refused("up to 1,290 events", "Going on", END)
    assert answered() == [*range(10), *range(1300, 1500)]

    topic.send(numbered(range(1501, 1510)))
    topic.delete_before(1505)
    again = cli("classify", url, *OPTIONS)
    again.assert_refused("up to 5 events")
    assert accepting(topic, again) != url
    assert len(answered()) == 210


def test_accepting_every_loss_still_tells_of_each(topic, cli):
    topic.create().send([*numbered(range(3)), STOP, *numbered(range(4, 9)), STOP])
    url = f"{topic.url}?auto.offset.reset=earliest"
    cli("classify", url, *OPTIONS).assert_refused(END)
    topic.delete_before(7)
    cli("classify", url, *OPTIONS).assert_refused("up to 4 events", END)
    assert answered() == [0, 1, 2, 7, 8]


def test_a_topic_made_again_between_runs_is_noticed(topic, cli):
    topic.create().send([*numbered(range(5)), STOP])
    cli("classify", topic.url, *OPTIONS).assert_refused(END)
    topic.delete()
    topic.create().send([*numbered(range(100, 120)), STOP])
    stopped = cli("classify", topic.url, *OPTIONS)
    stopped.assert_refused("deleted and made again")
    cli("classify", accepting(topic, stopped), *OPTIONS).assert_refused(END)
    assert answered() == [*range(5), *range(100, 120)]


def test_a_topic_made_again_during_a_run_gives_nothing_at_the_old_offsets(topic, monkeypatch):
    monkeypatch.setattr(kafka_fetcher, "SURVEY_SECONDS", 3600)
    topic.create().send(numbered(range(5)))
    source = KafkaSource(parse_address(topic.url, None))
    records = filter(None, source.records())
    for _ in range(5):
        source.advance(next(records)[0])
    topic.delete()
    topic.create().send(numbered(range(100, 120)))
    with pytest.raises(InputError, match="deleted and made again"):
        next(records)
    source.close()


def test_a_loss_during_a_run_comes_after_all_that_was_fetched(topic, cli, start):
    rows = numbered(range(20_000), pad="x" * 1000)
    topic.create().send([*rows, STOP])
    # The run is held up by its output, which nobody reads yet.
    url = f"{topic.url}?queued.max.messages.kbytes=1000"
    process = start("classify", url, *OPTIONS[:-1], "-", "--ignore", "pad")
    process.stdout.readline()
    topic.delete_before(19_990)
    read = 1 + len(process.stdout.readlines())
    assert process.wait() == 1
    assert f"offset {read} of partition 0: up to {19_990 - read:,} events" in process.messages()
    code = re.search("accept-loss=[0-9a-f]+", process.messages())[0]
    cli("classify", f"{topic.url}?{code}", *OPTIONS, "--ignore", "pad").assert_refused(END)
    assert answered() == list(range(19_990, 20_000))


def test_removed_tombstones_are_no_loss(topic, cli, start, folder):
    topic.create().send(numbered(range(5)))
    process = start("classify", topic.url, *OPTIONS)
    process.wait_for_events(folder / "model", 5)
    topic.send([None] * 5)
    wait_until(lambda: offsets_saved(topic) == {0: 10}, process)
    process.finish(signal.SIGKILL)
    topic.delete_before(10)
    topic.send([*numbered([5]), STOP])
    cli("classify", topic.url, *OPTIONS).assert_refused(END)
    assert answered() == list(range(6))


def test_transactions_are_no_loss_and_no_stall(broker, topic, start, folder):
    topic.create()
    producer = confluent_kafka.Producer(broker.client_settings | {"transactional.id": topic.name})
    producer.init_transactions()
    for first, end in [(0, producer.commit_transaction), (5, producer.abort_transaction)]:
        producer.begin_transaction()
        topic.send(numbered(range(first, first + 5)), producer=producer)
        end()
    producer.begin_transaction()
    topic.send(numbered(range(10, 15)), producer=producer)
    process = start("classify", topic.url, *OPTIONS)
    wait_until(lambda: offsets_saved(topic) == {0: 12}, process)
    producer.commit_transaction()
    wait_until(lambda: offsets_saved(topic) == {0: 18}, process)
    assert answered() == [*range(5), *range(10, 15)]
    assert "waiting for partition" not in process.messages()


@pytest.mark.parametrize("is_added_later", [False, True])
def test_a_loss_in_a_partition_that_gave_no_event_is_noticed(topic, cli, is_added_later):
    topic.create(1 if is_added_later else 2).send([*numbered(range(5)), STOP], partition=0)
    cli("classify", topic.url, *OPTIONS).assert_refused(END)
    if is_added_later:
        topic.grow(2)
    topic.send(numbered(range(10)), partition=1)
    topic.delete_before(8, partition=1)
    cli("classify", topic.url, *OPTIONS).assert_refused("offset 0 of partition 1: up to 8 events")


def test_what_was_deleted_before_the_first_run_is_no_loss(topic, cli):
    topic.create().send([*numbered(range(10)), STOP])
    topic.delete_before(8)
    cli("classify", topic.url, *OPTIONS).assert_refused(END)
    assert answered() == [8, 9]


def test_offsets_saved_without_a_topic_id_resume_and_gain_one(topic, cli):
    topic.create().send([*numbered(range(5)), STOP, *numbered(range(6, 9)), STOP])
    cli("classify", topic.url, *OPTIONS).assert_refused(END)
    model, notes = load_with_notes("model")
    old = {name: notes[name] for name in ("kinds", "labels", "held")}
    key = f"kafka:{topic.name}"
    save_with_notes(model, "model", old | {"version": 1, "positions": {key: {0: 6}}})
    cli("classify", topic.url, *OPTIONS).assert_refused("offset 9")
    assert answered() == [*range(5), 6, 7, 8]
    assert load_state(Path("model")).positions[key] == (
        {0: 9},
        notes["topic_ids"][key],
        {0: (9, 0)},
        1,
    )
    assert cli("info", "model", "--json").summary["positions"] == {key: {"0": 9}}
