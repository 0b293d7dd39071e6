"""One Apache Kafka node in KRaft mode, on 127.0.0.1."""

import json
import os
import signal
import struct
import subprocess
from contextlib import contextmanager

import confluent_kafka
from confluent_kafka import TopicPartition
from confluent_kafka.admin import AdminClient, NewPartitions, NewTopic, OffsetSpec

from ..servers import free_ports, write_certificates
from ..support import PATIENCE, wait_until

USER, PASSWORD = "reader", "open-sesame"
LISTENERS = ["PLAINTEXT", "SSL", "SASL_PLAINTEXT", "SASL_SSL", "CONTROLLER"]
SMALL_JVM = ["-Xmx256m", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1"]
PLAIN = (
    f'org.apache.kafka.common.security.plain.PlainLoginModule required user_{USER}="{PASSWORD}";'
)
SCRAM = "org.apache.kafka.common.security.scram.ScramLoginModule required;"


class Broker:
    def __init__(self, jars, folder):
        self._folder = folder
        self._java = ["java", *SMALL_JVM, "-Dorg.slf4j.simpleLogger.defaultLogLevel=warn"]
        self._java += ["-cp", f"{jars}/*"]
        self.ports = dict(zip(LISTENERS, free_ports(len(LISTENERS)), strict=True))
        self.authority, certificate = write_certificates(folder, "127.0.0.1")
        settings = {
            "process.roles": "broker,controller",
            "node.id": 1,
            "listeners": ",".join(f"{name}://{self.host(name)}" for name in LISTENERS),
            "listener.security.protocol.map": ",".join(
                f"{name}:{name.replace('CONTROLLER', 'PLAINTEXT')}" for name in LISTENERS
            ),
            "controller.listener.names": "CONTROLLER",
            "controller.quorum.voters": f"1@{self.host('CONTROLLER')}",
            "metadata.log.dir": folder / "metadata",
            "log.dirs": f"{folder / 'disk-1'},{folder / 'disk-2'}",
            # This write is how the broker finds that a disk has failed.
            "replica.high.watermark.checkpoint.interval.ms": 500,
            "log.cleaner.enable": "false",
            "log.index.size.max.bytes": 2**16,
            "num.network.threads": 1,
            "num.io.threads": 2,
            "offsets.topic.replication.factor": 1,
            "offsets.topic.num.partitions": 1,
            "transaction.state.log.replication.factor": 1,
            "transaction.state.log.min.isr": 1,
            "transaction.state.log.num.partitions": 1,
            "ssl.keystore.type": "PEM",
            "ssl.keystore.location": certificate,
            "sasl.enabled.mechanisms": "PLAIN,SCRAM-SHA-512",
            "authorizer.class.name": "org.apache.kafka.metadata.authorizer.StandardAuthorizer",
            "super.users": "User:ANONYMOUS",
        }
        for name in ("sasl_plaintext", "sasl_ssl"):
            settings[f"listener.name.{name}.plain.sasl.jaas.config"] = PLAIN
            settings[f"listener.name.{name}.scram-sha-512.sasl.jaas.config"] = SCRAM
        self._settings = folder / "server.properties"
        self._settings.write_text("".join(f"{name}={settings[name]}\n" for name in settings))
        command = ["kafka.tools.StorageTool", "format", "--config", self._settings]
        command += ["--cluster-id", "c3RyZWFtZGVucy10ZXN0cw"]
        command += ["--add-scram", f"SCRAM-SHA-512=[name={USER},password={PASSWORD}]"]
        subprocess.run([*self._java, *command], check=True, timeout=PATIENCE)
        self.client_settings = {"bootstrap.servers": self.host(), "log_level": 0}
        self.client_settings["allow.auto.create.topics"] = False
        self.admin = AdminClient(self.client_settings | {"reconnect.backoff.max.ms": 500})

    def host(self, listener="PLAINTEXT"):
        return f"127.0.0.1:{self.ports[listener]}"

    def start(self):
        with (self._folder / "log.txt").open("ab") as log:
            command = [*self._java, "kafka.Kafka", self._settings]
            self._process = subprocess.Popen(command, stdout=log, stderr=log)
        wait_until(self._answers)

    def _answers(self):
        assert self._process.poll() is None, (self._folder / "log.txt").read_text()
        try:
            return self.admin.list_topics(timeout=1).brokers
        except confluent_kafka.KafkaException:
            return False

    def stop(self):
        self._process.kill()
        self._process.wait()

    @contextmanager
    def paused(self):
        self._process.send_signal(signal.SIGSTOP)
        try:
            yield
        finally:
            self._process.send_signal(signal.SIGCONT)

    @contextmanager
    def failed(self, disk):
        """Take a disk away, so that its partitions have no leader. Then crash, and put it back."""
        away = disk.rename(disk.with_suffix(".away"))
        try:
            yield
        finally:
            self.stop()
            away.rename(disk)

    def folder_of(self, topic, partition):
        return next(self._folder.glob(f"disk-?/{topic}-{partition}"))


class Topic:
    def __init__(self, broker, name):
        self._broker, self._admin, self.name = broker, broker.admin, name
        self.url = f"kafka://{broker.host()}/{name}"

    def create(self, partitions=1):
        self._admin.create_topics([NewTopic(self.name, partitions, 1)])[self.name].result()
        self.wait_for(partitions)
        return self

    def wait_for(self, partitions):
        self.partitions = partitions
        wait_until(self._is_ready)

    def _is_ready(self):
        self._admin.list_topics(self.name, PATIENCE)  # Refreshes the leaders that the client knows.
        asked = {TopicPartition(self.name, n): OffsetSpec.latest() for n in range(self.partitions)}
        answers = self._admin.list_offsets(asked, request_timeout=1)
        return not any(answer.exception() for answer in answers.values())

    def grow(self, partitions):
        self._admin.create_partitions([NewPartitions(self.name, partitions)])[self.name].result()
        self.wait_for(partitions)

    def delete(self):
        self._admin.delete_topics([self.name])[self.name].result()

    def delete_before(self, offset, partition=0):
        for future in self._admin.delete_records(
            [TopicPartition(self.name, partition, offset)]
        ).values():
            future.result()

    def disk_of(self, partition):
        return self._broker.folder_of(self.name, partition).parent

    def has_leader(self, partition):
        listing = self._admin.list_topics(self.name, PATIENCE).topics[self.name]
        return listing.partitions[partition].leader >= 0

    def cut(self, offset, partition=0):
        """Drop the batches from an offset on, as a crash does with writes that were not synced."""
        (segment,) = self._broker.folder_of(self.name, partition).glob("*.log")
        data, size = segment.read_bytes(), 0
        # A batch begins with its first offset, and the length of the rest.
        while (header := struct.unpack_from(">qi", data, size))[0] != offset:
            size += 12 + header[1]
        os.truncate(segment, size)

    def send(self, events, partition=None, timestamp=lambda event: 0, producer=None, key=None):
        """Send events in turn to all partitions, or by the column `key`. None is a tombstone."""
        producer = producer or confluent_kafka.Producer(self._broker.client_settings)
        for n, event in enumerate(events):
            number = n % self.partitions if partition is None else partition
            producer.produce(
                self.name,
                json.dumps(event) if isinstance(event, dict) else event,
                **({"key": event[key]} if key else {"partition": number}),
                timestamp=timestamp(event),
            )
        assert producer.flush(PATIENCE) == 0
