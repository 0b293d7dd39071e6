"""TLS, SASL and ACLs, and a broker that goes away."""

import signal
import socket
import socketserver
import threading
from pathlib import Path

import pytest
from confluent_kafka import admin

from ..servers import END, OPTIONS, STOP, answered, numbered, write_certificates
from ..support import wait_until
from .broker import PASSWORD, USER

SASL_HANDSHAKE, SASL_AUTHENTICATE = 17, 36


def allow_reading(broker, topic):
    rule = admin.AclBinding(
        admin.ResourceType.TOPIC,
        topic.name,
        admin.ResourcePatternType.LITERAL,
        f"User:{USER}",
        "*",
        admin.AclOperation.READ,
        admin.AclPermissionType.ALLOW,
    )
    broker.admin.create_acls([rule])[rule].result()


def login(broker, topic, protocol, mechanism="PLAIN", password=PASSWORD, host=None):
    lines = [f"security.protocol={protocol}", f"ssl.ca.location={broker.authority}"]
    lines += [f"sasl.mechanism={mechanism}", f"sasl.username={USER}", f"sasl.password={password}"]
    Path("client").write_text("\n".join(lines))
    url = f"kafka://{host or broker.host(protocol)}/{topic.name}"
    return ["classify", url, *OPTIONS, "--broker-settings", "client"]


@pytest.fixture
def readable(broker, topic):
    allow_reading(broker, topic)
    topic.create().send([*numbered(range(5)), STOP])
    return topic


@pytest.mark.parametrize(
    ("protocol", "mechanism"),
    [("SSL", "PLAIN"), ("SASL_PLAINTEXT", "PLAIN"), ("SASL_SSL", "SCRAM-SHA-512")],
)
def test_a_login_that_may_only_read_the_topic_is_enough(broker, readable, cli, protocol, mechanism):
    cli(*login(broker, readable, protocol, mechanism)).assert_refused(END)
    assert answered() == list(range(5))
    assert PASSWORD.encode() not in Path("model").read_bytes()


@pytest.mark.parametrize(
    ("mechanism", "password", "words"),
    [
        ("PLAIN", "not-sesame", "Invalid username or password"),
        ("SCRAM-SHA-512", "not-sesame", "invalid credentials"),
        ("SCRAM-SHA-256", PASSWORD, "Unsupported SASL mechanism"),
    ],
)
def test_a_refused_login_ends_the_run(broker, readable, cli, mechanism, password, words):
    result = cli(*login(broker, readable, "SASL_SSL", mechanism, password))
    result.assert_refused(words)
    assert "sesame" not in result.err


def test_a_topic_that_the_login_may_not_read_ends_the_run(broker, topic, cli):
    cli(*login(broker, topic.create(), "SASL_SSL")).assert_refused("authorization failed")


def test_a_certificate_from_another_authority_is_not_trusted(broker, readable, start, folder):
    other, _ = write_certificates(folder, "127.0.0.1")
    command = login(broker, readable, "SSL")
    command[1] += f"?ssl.ca.location={other}"
    start(*command).wait_for_message("certificate verify failed")
    assert answered() == []


class Relay(socketserver.StreamRequestHandler):
    """Passes requests on to the broker, but hangs up on the first few of one kind."""

    def handle(self):
        relay = self.server
        with socket.create_connection(("127.0.0.1", relay.port)) as broker:
            replies = broker.makefile("rb")
            while request := self.frame(self.rfile):
                if int.from_bytes(request[4:6]) == relay.kind and relay.hang_ups:
                    relay.hang_ups.pop()
                    return
                broker.sendall(request)
                self.wfile.write(self.frame(replies))

    def frame(self, file):
        size = file.read(4)
        return size + file.read(int.from_bytes(size))


@pytest.mark.parametrize("kind", [SASL_HANDSHAKE, SASL_AUTHENTICATE])
def test_a_connection_dropped_during_the_login_is_tried_again(broker, readable, cli, kind):
    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Relay) as relay:
        relay.daemon_threads = True
        relay.port, relay.kind, relay.hang_ups = broker.ports["SASL_PLAINTEXT"], kind, [1] * 6
        threading.Thread(target=relay.serve_forever, daemon=True).start()
        host = f"127.0.0.1:{relay.server_address[1]}"
        result = cli(*login(broker, readable, "SASL_PLAINTEXT", host=host))
        relay.shutdown()
    result.assert_refused(END)
    assert len(relay.hang_ups) <= 3
    assert answered() == list(range(5))


def test_a_broker_that_is_killed_is_waited_for(broker, topic, start, folder):
    allow_reading(broker, topic)
    topic.create(2).send(numbered(range(20)))
    process = start(*login(broker, topic, "SASL_SSL", "SCRAM-SHA-512"))
    process.wait_for_events(folder / "model", 20)
    told = len(process.messages())
    broker.stop()
    try:
        wait_until(lambda: "waiting for" in process.messages()[told:], process)
    finally:
        broker.start()
    topic.wait_for(2)
    topic.send(numbered(range(20, 40)))
    process.wait_for_events(folder / "model", 40)
    assert process.finish(signal.SIGTERM)[0] == 0
    assert sorted(answered()) == list(range(40))
