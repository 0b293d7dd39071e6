"""A broker that loses a disk, and then crashes and comes back with shorter logs.

A restart is slow, so all the tests share one. The fixture does what comes before it.
"""

import re
from contextlib import ExitStack
from types import SimpleNamespace

import confluent_kafka
import pytest

from streamdens.io.errors import InputError

from ..servers import Reader, numbered
from ..support import wait_until
from .broker import Topic


def send_batches(topic, *batches, partition=0):
    for batch in batches:
        topic.send(numbered(batch), partition=partition)


def on_two_disks(topic):
    """Add partitions until the last is not on the disk of the first."""
    while topic.disk_of(topic.partitions - 1) == topic.disk_of(0):
        topic.grow(topic.partitions + 1)
    return topic


@pytest.fixture(scope="module")
def crash(broker):
    """Give each case's topic and its reader from before the crash, by name."""
    cases = {}

    def begin(name, topic, query=""):
        reader = Reader(topic.url + query)
        stack.callback(reader.source.close)
        cases[name] = SimpleNamespace(topic=topic, reader=reader)
        return reader

    with ExitStack() as stack:
        cut = {name: Topic(broker, name).create() for name in ("regrown", "short", "live", "whole")}
        for name, topic in cut.items():
            send_batches(topic, range(10), range(10, 20))
            assert begin(name, topic).read(20) == list(range(20))
        send_batches(unread := Topic(broker, "unread").create(), range(10), range(10, 20))
        begin("unread", unread, "?auto.offset.reset=latest").reach({0: 20})
        wide = Topic(broker, "wide").create(4)
        for n in range(4):
            send_batches(wide, range(10), range(10, 20), partition=n)
        begin("wide", wide).read(80)

        split = on_two_disks(Topic(broker, "split").create(2))
        last = split.partitions - 1
        send_batches(split, range(5))
        send_batches(split, range(10, 20), partition=last)
        split.delete_before(8, last)
        with broker.failed(split.disk_of(last)):
            wait_until(lambda: not split.has_leader(last))
            assert begin("split", split).read(5) == list(range(5))
            begin("split-latest", split, "?auto.offset.reset=latest").read_until(
                lambda _: cases["split-latest"].reader.offsets
            )
        for topic in cut["regrown"], cut["short"], cut["live"], unread:
            topic.cut(10)
        for n in range(3):
            wide.cut(10, n)
        broker.start()
        for case in cases.values():
            case.topic.wait_for(case.topic.partitions)
        split.delete_before(8, last)  # The crash came before the broker had saved this.
        yield cases


def accepting(reader, topic, *words):
    """Read up to a loss, and give the URL that accepts it."""
    with pytest.raises(InputError) as stop:
        reader.read_until(lambda _: False)
    for word in words:
        assert word in str(stop.value)
    return f"{topic.url}?{re.search('accept-loss=[0-9a-f,]+', str(stop.value))[0]}"


def test_a_partition_without_a_leader_on_the_first_run_is_no_loss(crash, reader, caplog):
    case = crash["split"]
    assert reader(case.topic.url, after=case.reader).read(2) == [18, 19]
    assert case.reader.read(2) == [18, 19]
    assert "lost" not in caplog.text


def test_latest_starts_such_a_partition_at_its_end(crash, reader):
    case = crash["split-latest"]
    later = reader(f"{case.topic.url}?auto.offset.reset=latest", after=case.reader)
    last = case.topic.partitions - 1
    assert later.read_until(lambda _: last in later.offsets) == []
    assert later.offsets[last] == 10


@pytest.mark.parametrize(
    ("name", "count", "reset"),
    [("regrown", 15, "earliest"), ("unread", 15, "latest"), ("short", 3, "latest")],
)
def test_a_cut_log_stops_a_run_which_goes_on_from_the_cut(crash, reader, name, count, reset):
    topic, before = crash[name].topic, crash[name].reader
    new = list(range(100, 100 + count))
    send_batches(topic, new)
    stopped = reader(topic.url, after=before)
    url = accepting(stopped, topic, "cut back to offset 10 of partition 0", "up to 10 events")
    assert stopped.offsets == {0: 20}
    accepted = reader(url, after=stopped)
    assert accepted.read(count) == new
    assert reader(f"{topic.url}?auto.offset.reset={reset}", after=before).read(count) == new
    send_batches(topic, [200])
    assert reader(topic.url, after=accepted).read(1) == [200]


def test_a_log_that_is_cut_during_a_run_stops_it(crash, reader):
    topic, running = crash["live"].topic, crash["live"].reader
    send_batches(topic, range(100, 115))
    url = accepting(running, topic, "cut back to offset 10 of partition 0")
    assert reader(url, after=running).read(15) == list(range(100, 115))


def test_one_code_accepts_all_cuts_while_other_partitions_move(crash, reader):
    topic, before = crash["wide"].topic, crash["wide"].reader
    topic.send(numbered(range(100, 160)))
    stopped = reader(topic.url, after=before)
    url = accepting(stopped, topic, "partition 0, and in 2 more", "up to 30 events")
    send_batches(topic, [160], partition=3)
    numbers = reader(url, after=stopped).reach({0: 25, 1: 25, 2: 25, 3: 36})
    assert sorted(n for n in numbers if n % 4 != 3) == [n for n in range(100, 161) if n % 4 != 3]

    topic.delete_before(25, partition=3)
    url = accepting(reader(topic.url, after=before), topic, "up to 5 events were deleted")
    url = accepting(reader(url, after=before), topic, "cut back")
    assert len(reader(url, after=before).reach({0: 25, 1: 25, 2: 25, 3: 36})) == 56


def test_a_new_leader_epoch_is_no_loss_even_if_it_begins_with_markers(
    broker, crash, reader, caplog
):
    topic, before = crash["whole"].topic, crash["whole"].reader
    producer = confluent_kafka.Producer(broker.client_settings | {"transactional.id": topic.name})
    producer.init_transactions()
    producer.begin_transaction()
    topic.send(numbered(range(50, 55)), producer=producer)
    producer.abort_transaction()
    later = reader(topic.url, after=before)
    assert later.reach({0: 26}) == []
    send_batches(topic, [20])
    assert reader(topic.url, after=later).read(1) == [20]
    assert before.read(1) == [20]
    assert "cut" not in caplog.text


def test_a_leader_epoch_that_the_log_never_had_is_a_loss(new_topic, reader):
    send_batches(topic := new_topic(), range(5))
    (before := reader(topic.url)).read(5)
    ((key, position),) = before.source.positions().items()
    before.source.resume({key: position._replace(anchors={0: (5, 9)})})
    url = accepting(reader(topic.url, after=before), topic, "restored or made again")
    assert reader(url, after=before).read(5) == list(range(5))
