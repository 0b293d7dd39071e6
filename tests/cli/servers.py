"""What the tests of brokers share: ports, certificates, and events that can be told apart."""

import json
import signal
import socket
import time
from pathlib import Path

import trustme
from cryptography.hazmat.primitives import serialization

from streamdens.io.brokers.address import parse_address
from streamdens.io.brokers.kafka import KafkaSource
from streamdens.io.positions import from_notes, to_notes

from .support import PATIENCE, events_saved

OPTIONS = ["--target", "label", "--model", "histogram", "--state", "model"]
OPTIONS += ["--id", "n", "--output", "answers.jsonl"]
# A run on a broker has no end, so a test ends it with a bad message, and these are its words.
STOP, END = "{stop", "is not one JSON object"


def free_ports(count):
    probes = [socket.create_server(("127.0.0.1", 0)) for _ in range(count)]
    ports = [probe.getsockname()[1] for probe in probes]
    for probe in probes:
        probe.close()
    return ports


def write_certificates(folder, host):
    """Write an authority's certificate, and a key with a certificate that it gave to `host`."""
    authority = trustme.CA()
    issued = authority.issue_cert(host)
    key = serialization.load_pem_private_key(issued.private_key_pem.bytes(), None).private_bytes(
        serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    )
    (folder / "ca.pem").write_bytes(authority.cert_pem.bytes())
    (folder / "server.pem").write_bytes(key + issued.cert_chain_pems[0].bytes())
    return folder / "ca.pem", folder / "server.pem"


def numbered(numbers, **more):
    return [{"n": n, "mass": n % 7, "label": "ab"[n % 2], **more} for n in numbers]


class Reader:
    """A Kafka source in this process, which may go on from where an earlier one was."""

    def __init__(self, url, after=None):
        self.source = KafkaSource(parse_address(url, None))
        if after:
            self.source.resume(from_notes(to_notes(after.source.positions())))
        self._records = self.source.records()

    def read_until(self, condition):
        """Give the numbers of the events that come until `condition(numbers)` holds."""
        numbers, deadline = [], time.monotonic() + PATIENCE
        while not condition(numbers):
            assert time.monotonic() < deadline, numbers
            if record := next(self._records):
                mark, _, (_, cells) = record
                numbers.append(cells[0])
                self.source.advance(mark)
        return numbers

    def read(self, count):
        return self.read_until(lambda numbers: len(numbers) == count)

    @property
    def offsets(self):
        return {n: at for each in self.source.positions().values() for n, at in each[0].items()}

    def reach(self, offsets):
        return self.read_until(lambda _: self.offsets == offsets)


def answered(path="answers.jsonl"):
    """The numbers of the events that were answered, in order."""
    return [int(json.loads(line)["n"]) for line in Path(path).read_text().splitlines()]


def answered_across_kills(start, url, total):
    """Kill runs in the midst of a backlog, then let one finish. Give the numbers of all answers."""
    command = ["classify", url, *OPTIONS[:-1], "-", "--checkpoint-every", 211]
    numbers = []
    for _ in range(2):
        process = start(*command)
        # The run cannot get further ahead of these answers than a pipe holds.
        lines = [process.stdout.readline() for _ in range(total // 5)]
        process.kill()
        lines += [line for line in process.stdout if line.endswith("\n")]
        numbers += [int(json.loads(line)["n"]) for line in lines]
        assert 0 < events_saved(Path("model")) < total
    process = start(*command)
    while numbers[-1] != total - 1:
        numbers.append(int(json.loads(process.stdout.readline())["n"]))
    assert process.finish(signal.SIGTERM)[0] == 0
    return numbers
