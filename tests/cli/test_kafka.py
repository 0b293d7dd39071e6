"""Kafka, against librdkafka's mock cluster, which needs no Java and can be made to fail."""

import ctypes
import json
import signal
from contextlib import closing
from pathlib import Path

import confluent_kafka
import pytest

import streamdens
from streamdens.io.brokers import kafka_cluster
from streamdens.io.brokers.messages import message_record

from .servers import Reader, numbered
from .support import (
    events_saved,
    kill_repeatedly,
    make_rows,
    saved_bytes,
    split,
    taught,
)

EDGES = {"mass": [-5, 0, 1, 2, 7], "length": [0, 1200, 1400, 3000]}
OPTIONS = ["--target", "label", "--model", "histogram", "--state", "model"]
FETCH, LIST_OFFSETS, NO_LEADER = 1, 2, -1


class Cluster:
    """Brokers on 127.0.0.1. Python has no wrapper for stopping them, so this calls the C API."""

    def __init__(self, brokers):
        self._brokers = range(1, brokers + 1)
        self._c = c = ctypes.CDLL(confluent_kafka.cimpl.__file__)
        for function in (c.rd_kafka_conf_new, c.rd_kafka_new, c.rd_kafka_handle_mock_cluster):
            function.restype = ctypes.c_void_p
        c.rd_kafka_mock_cluster_bootstraps.restype = ctypes.c_char_p
        error = ctypes.create_string_buffer(256), ctypes.c_size_t(256)
        settings = ctypes.c_void_p(c.rd_kafka_conf_new())
        c.rd_kafka_conf_set(settings, b"test.mock.num.brokers", b"%d" % brokers, *error)
        c.rd_kafka_conf_set(settings, b"log_level", b"0", *error)
        self._host = ctypes.c_void_p(c.rd_kafka_new(0, settings, *error))
        self._mock = ctypes.c_void_p(c.rd_kafka_handle_mock_cluster(self._host))
        self.hosts = c.rd_kafka_mock_cluster_bootstraps(self._mock).decode()
        self.url = f"kafka://{self.hosts}/pets"

    def create_topic(self, partitions):
        assert not self._c.rd_kafka_mock_topic_create(self._mock, b"pets", partitions, 1)
        self._partitions = partitions

    def send(self, events):
        producer = confluent_kafka.Producer({"bootstrap.servers": self.hosts, "log_level": 0})
        for n, event in enumerate(events):
            value = json.dumps(event) if isinstance(event, dict) else event
            producer.produce("pets", value, partition=n % self._partitions)
        assert producer.flush(30) == 0

    def set_running(self, running):
        c = self._c
        switch = c.rd_kafka_mock_broker_set_up if running else c.rd_kafka_mock_broker_set_down
        for broker in self._brokers:
            assert not switch(self._mock, broker)

    def set_leader(self, partition, broker):
        assert not self._c.rd_kafka_mock_partition_set_leader(
            self._mock, b"pets", partition, broker
        )

    def delay_offsets(self, broker, milliseconds):
        """Answer the next request for a partition's first or last offset late."""
        push = self._c.rd_kafka_mock_broker_push_request_error_rtts
        assert not push(self._mock, broker, LIST_OFFSETS, ctypes.c_size_t(1), 0, milliseconds)

    def fail_fetches(self, code):
        """Answer every fetch with an error from now on, or with None no longer."""
        self._c.rd_kafka_mock_clear_request_errors(self._mock, FETCH)
        if code is not None:
            codes = (ctypes.c_int * 10_000)(*[code] * 10_000)
            count = ctypes.c_size_t(len(codes))
            self._c.rd_kafka_mock_push_request_errors_array(self._mock, FETCH, count, codes)

    def close(self):
        self._c.rd_kafka_destroy(self._host)


@pytest.fixture
def cluster():
    cluster = Cluster(brokers=2)
    yield cluster
    cluster.close()


def test_killed_runs_count_each_event_of_four_partitions_once(cluster, start, folder):
    rows = make_rows(16_000)
    cluster.create_topic(partitions=4)
    cluster.send(rows)
    command = ["classify", cluster.url, *OPTIONS, "--set", f"bins={json.dumps(EDGES)}"]
    command += ["--ignore", "coat", "--checkpoint-every", 41]
    saved = kill_repeatedly(start, command, folder / "model", [1, 3000, 6000])
    assert saved[-1] < len(rows), "the kills came too late to show anything"
    last = start(*command)
    last.wait_for_events(folder / "model", len(rows))
    assert last.finish(signal.SIGTERM)[0] == 0

    rows = [{name: row[name] for name in ("mass", "length", "label")} for row in rows]
    model, expected = streamdens.load("model"), streamdens.HistogramClassifier(bins=EDGES)
    assert model.class_counts == taught(rows, expected).class_counts
    for x, y in map(split, rows[:500]):
        assert model.logpdf(x, y) == expected.logpdf(x, y)


def test_one_partition_gives_the_same_bytes_after_a_kill(cluster, start, folder):
    rows = make_rows(8000)
    cluster.create_topic(partitions=1)
    cluster.send([None, *rows])
    command = ["classify", cluster.url, *OPTIONS, "--checkpoint-every", 23]
    assert kill_repeatedly(start, command, folder / "model", [500])[0] < len(rows)
    start(*command).wait_for_events(folder / "model", len(rows))
    assert saved_bytes("model") == taught(rows).to_bytes()


def test_topic_and_brokers_are_waited_for(cluster, start, folder):
    rows = make_rows(40)
    process = start("classify", cluster.url, *OPTIONS)
    process.wait_for_message("Unknown topic")
    cluster.create_topic(partitions=3)
    cluster.send(rows[:20])
    process.wait_for_events(folder / "model", 20)
    cluster.set_running(False)
    process.wait_for_message(f"connected to {cluster.url}\nstreamdens: waiting for {cluster.url}")
    cluster.set_running(True)
    cluster.send(rows[20:])
    process.wait_for_events(folder / "model", 40)
    assert process.finish(signal.SIGINT)[0] == 0
    assert streamdens.load("model").class_counts == taught(rows).class_counts


@pytest.mark.parametrize(
    ("code", "words"),
    [
        ("UNKNOWN", "does not give them: Fetch from broker"),
        ("KAFKA_STORAGE_ERROR", "not give them"),
    ],
    ids=["reported by the client", "kept from us"],
)
def test_fetches_that_keep_failing_are_reported(cluster, start, folder, code, words):
    cluster.create_topic(partitions=1)
    cluster.send(make_rows(10))
    cluster.fail_fetches(getattr(confluent_kafka.KafkaError, code))
    process = start("classify", cluster.url, *OPTIONS)
    process.wait_for_message(words)
    cluster.fail_fetches(None)
    process.wait_for_events(folder / "model", 10)
    assert f"connected to partition 0 of {cluster.url}" in process.messages()


def test_partition_without_a_leader_is_reported_while_the_others_go_on(cluster, start, folder):
    cluster.create_topic(partitions=2)
    cluster.send(make_rows(10))
    # Not during the run: the mock crashes if it is asked to fetch from such a partition.
    cluster.set_leader(1, NO_LEADER)
    process = start("classify", cluster.url, *OPTIONS)
    process.wait_for_events(folder / "model", 5)
    report = f"waiting for partition 1 of {cluster.url}: it has no leader"
    assert report in process.messages()
    cluster.set_leader(1, 2)
    process.wait_for_events(folder / "model", 10)


def test_a_trimmed_partition_that_is_slow_on_the_first_run_is_no_loss(cluster, caplog, monkeypatch):
    cluster.create_topic(partitions=2)
    cluster.set_leader(0, 1)
    cluster.set_leader(1, 2)
    # The mock keeps 5 MiB of a partition.
    cluster.send(numbered(range(24), pad="x" * 600_000))
    monkeypatch.setattr(kafka_cluster, "TIMEOUT", 0.5)
    cluster.delay_offsets(2, 1500)
    reader = Reader(cluster.url)
    with closing(reader.source):
        assert sorted(reader.reach({0: 12, 1: 12})) == list(range(8, 24))
    assert "waiting for partition 1" in caplog.text
    assert "offset" not in caplog.text


@pytest.mark.parametrize(
    ("data", "words"),
    [
        (b"\0\0\0\0\x07\x02\x06cat", "Avro and Protobuf"),
        (b"\0\0\0\0\x07{\x06cat", "Avro and Protobuf"),
        (b"\0\0\0\0\x07\0\x08\x96\x01", "Avro and Protobuf"),
        (b"\0\0\0\0\x07", "Avro and Protobuf"),
        (b'\0\0\0\0\x07{"mass": ', "is not one JSON object"),
        (b"\x08\x96\x01", "must be JSON"),
    ],
    ids=["Avro", "Avro that begins with a brace", "Protobuf", "empty", "cut JSON", "no prefix"],
)
def test_a_message_that_is_not_json_is_explained(data, words):
    assert words in str(message_record(None, data)[2])


@pytest.mark.parametrize("text", ["", "one", "3-1", "0,,1", "-1", "1-", "9" * 10])
def test_a_bad_choice_of_partitions_is_refused(cluster, cli, text):
    cli("classify", f"{cluster.url}?partitions={text}", *OPTIONS).assert_refused("partitions=0-3,8")


def test_failed_handshakes_are_explained(cluster, cli, start):
    # The mock cluster speaks neither TLS nor SASL.
    process = start("classify", f"{cluster.url}?security.protocol=SSL", *OPTIONS[:4])
    login = "security.protocol=SASL_PLAINTEXT&sasl.mechanism=PLAIN&sasl.username=me"
    result = cli("classify", f"{cluster.url}?{login}&sasl.password=sesame", *OPTIONS)
    result.assert_refused("SASL")
    assert "sesame" not in result.err
    process.wait_for_message("SSL_HANDSHAKE")


def test_bad_message_is_named_then_set_aside(cluster, cli, start, folder):
    rows = make_rows(6)
    cluster.create_topic(partitions=1)
    cluster.send([*rows[:3], b"\xff", *rows[3:]])
    cli("classify", cluster.url, *OPTIONS).assert_refused("partition 0, offset 3: it is not UTF-8")
    start("classify", cluster.url, *OPTIONS, "--rejects", "bad").wait_for_events(
        folder / "model", 6
    )
    assert saved_bytes("model") == taught(rows).to_bytes()
    assert json.loads(Path("bad").read_text())["where"] == "partition 0, offset 3"


def test_lost_offsets_stop_the_run_until_the_user_accepts_it(cluster, cli, folder):
    cluster.create_topic(partitions=1)
    cluster.send([*make_rows(9), "not json"])
    cli("classify", cluster.url, *OPTIONS).assert_refused("offset 9")
    rebuilt = Cluster(brokers=1)
    try:
        rebuilt.create_topic(partitions=1)
        rebuilt.send([*make_rows(2), "not json"])
        cli("classify", rebuilt.url, *OPTIONS).assert_refused("no longer has offset 9")
        url = f"{rebuilt.url}?auto.offset.reset=earliest"
        cli("classify", url, *OPTIONS).assert_refused("offset 2: ")
    finally:
        rebuilt.close()
    assert events_saved(folder / "model") == 11


def test_client_settings_reach_the_client_and_go_no_further(cluster, cli):
    cluster.create_topic(partitions=1)
    cluster.send([*make_rows(2), "not json"])
    Path("client").write_text("sasl.password=open-sesame\n")
    result = cli("classify", cluster.url, *OPTIONS, "--broker-settings", "client")
    result.assert_refused("offset 2")
    assert "sesame" not in result.err + Path("model").read_text("latin-1")
    for url, words in [
        (f"{cluster.url}?sasl.password=sesame&security.protocol=pigeon", "security.protocol"),
        (cluster.url.replace("//", "//me:sesame@"), "--broker-settings"),
    ]:
        result = cli("classify", url, *OPTIONS)
        result.assert_refused(words)
        assert "sesame" not in result.err
