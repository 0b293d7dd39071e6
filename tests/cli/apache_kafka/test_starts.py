"""Where a run starts in a partition for which it has no offset."""

from concurrent.futures import wait

import pytest

from streamdens.io.brokers import kafka_cluster
from streamdens.io.errors import InputError

from ..servers import numbered

LATEST = "?auto.offset.reset=latest"


def test_a_trimmed_partition_that_is_slow_on_the_first_run_is_no_loss(
    broker, new_topic, reader, monkeypatch, caplog
):
    (topic := new_topic(2)).send(numbered(range(10)))
    topic.delete_before(3, partition=1)
    ask = kafka_cluster.Cluster._ask

    def ask_while_paused_for_the_last(cluster, partitions, spec):
        first, last = sorted(partitions, key=lambda each: each.partition)
        wait((answered := ask(cluster, [first], spec)).values())
        with broker.paused(), monkeypatch.context() as patch:
            patch.setattr(kafka_cluster, "TIMEOUT", 0.2)
            wait((late := ask(cluster, [last], spec)).values())
        return answered | late

    with monkeypatch.context() as patch:
        patch.setattr(kafka_cluster.Cluster, "_ask", ask_while_paused_for_the_last)
        (first := reader(topic.url)).read_until(lambda _: first.offsets)
    assert "waiting for partition 1" in caplog.text
    assert sorted(reader(topic.url, after=first).read(7)) == [0, 2, 4, 6, 7, 8, 9]


def test_a_position_without_epochs_or_a_count_gains_them(new_topic, reader):
    (topic := new_topic()).send(numbered(range(3)))
    (old := reader(topic.url)).read(3)
    ((key, position),) = old.source.positions().items()
    old.source.resume({key: position._replace(anchors={}, first_count=None)})
    later = reader(topic.url, after=old)
    later.read_until(lambda _: later.source.positions()[key].anchors)
    assert later.source.positions()[key] == position
    topic.grow(2)
    topic.send(numbered(range(3, 6)), partition=1)
    topic.delete_before(2, partition=1)
    with pytest.raises(InputError, match="offset 0 of partition 1: up to 2 events"):
        reader(topic.url, after=old).read(1)


def test_latest_starts_only_the_first_run_at_the_end(new_topic, reader):
    (topic := new_topic(2)).send(numbered(range(10)))
    first = reader(topic.url + LATEST)
    assert first.reach({0: 5, 1: 5}) == []
    topic.send(numbered(range(10, 14)))
    assert sorted(reader(topic.url + LATEST, after=first).read(4)) == [10, 11, 12, 13]
    assert sorted(first.read(4)) == [10, 11, 12, 13]


def test_latest_reads_all_of_a_partition_that_is_added_later(new_topic, reader):
    (topic := new_topic()).send(numbered(range(5)))
    (first := reader(topic.url + LATEST)).reach({0: 5})
    topic.grow(2)
    topic.send(numbered(range(5, 8)), partition=1)
    assert reader(topic.url + LATEST, after=first).read(3) == [5, 6, 7]


def test_latest_reads_all_of_a_topic_that_was_waited_for(topic, reader, caplog):
    waiting = reader(topic.url + LATEST)
    waiting.read_until(lambda _: "waiting for" in caplog.text)
    topic.create().send(numbered(range(3)))
    assert waiting.read(3) == [0, 1, 2]


def test_latest_skips_to_the_end_after_a_loss(new_topic, reader, caplog):
    (topic := new_topic()).send(numbered(range(3)))
    (first := reader(topic.url)).read(3)
    topic.send(numbered(range(3, 10)))
    topic.delete_before(6)
    assert reader(topic.url + LATEST, after=first).reach({0: 10}) == []
    assert "up to 3 events" in caplog.text
