"""Redis Streams, against a real server on this machine."""

import json
import signal
from pathlib import Path

import pytest
import redis

from ..servers import END, STOP, numbered, write_certificates
from ..support import as_jsonl, kill_repeatedly, make_rows, saved_bytes, taught, wait_until
from .conftest import PASSWORD

OPTIONS = ["--target", "label", "--model", "histogram", "--state", "model"]


def test_killed_runs_add_up_to_an_unbroken_one(server, cli, start, folder):
    rows = make_rows(12_000)
    server.add(rows)
    options = ["--target", "label", "--label-delay", 25]
    Path("events.jsonl").write_text(as_jsonl(rows))
    assert cli("classify", "events.jsonl", *options, "--state", "unbroken").code == 0

    command = ["classify", server.url, *options, "--state", "model", "--checkpoint-every", 53]
    saved = kill_repeatedly(start, command, folder / "model", [1, 2000, 4000])
    assert saved[-1] < 11_975, "the kills came too late to show anything"
    last = start(*command)
    last.wait_for_events(folder / "model", 11_975)
    assert last.finish(signal.SIGTERM)[0] == 0
    assert saved_bytes("model") == saved_bytes("unbroken")
    assert PASSWORD.encode() not in Path("model").read_bytes()


def test_server_that_goes_away_is_waited_for(server, start, folder):
    rows = make_rows(60)
    process = start("classify", server.url, *OPTIONS, "--output", "answers.jsonl")
    process.wait_for_message("no entries yet")
    server.add(rows[:30])
    process.wait_for_events(folder / "model", 30)
    server.client.save()
    server.stop()
    process.wait_for_message(f"waiting for redis://127.0.0.1:{server.port}/2?stream=pets")
    server.start()
    server.add({"data": json.dumps(row)} for row in rows[30:])
    process.wait_for_events(folder / "model", 60)
    assert process.finish(signal.SIGINT)[0] == 0
    assert saved_bytes("model") == taught(rows).to_bytes()
    assert len(Path("answers.jsonl").read_text().splitlines()) == 60
    assert "connected to" in process.messages()
    assert PASSWORD not in process.messages()


@pytest.mark.parametrize(
    ("cell", "reason"),
    [("heavy", "'heavy' is not a number"), (b"\xff", "not UTF-8"), ("9" * 2**20, "1 MiB")],
    ids=["text", "bytes", "long"],
)
def test_bad_entry_is_named_and_met_again(server, cli, cell, reason):
    rows = make_rows(5)
    *_, bad = server.add([*rows, rows[0] | {"mass": cell}])
    for _ in range(2):
        cli("classify", server.url, *OPTIONS).assert_refused(f"entry {bad}: ", reason)
        assert saved_bytes("model") == taught(rows).to_bytes()


def test_password_can_come_from_a_file(server, cli):
    server.add([{"mass": "1,5"}])
    url = server.url.replace(f":{PASSWORD}@", "")
    Path("login").write_text(f"# Kept out of the process list\npassword = {PASSWORD}\n")
    cli("classify", url, *OPTIONS).assert_refused("refuses the login")
    cli("classify", url, *OPTIONS, "--broker-settings", "login").assert_refused("'1,5'")


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        (PASSWORD, "not-sesame", "refuses the login"),
        (PASSWORD, "open/sesame", "percent-encoded"),
        (PASSWORD, "open#sesame", "percent-encoded"),
        ("?stream=pets", "", "?stream=KEY"),
        ("pets", "pets&colour=red", "refuses its settings"),
        ("pets", "plain", "WRONGTYPE"),
    ],
)
def test_mistakes_get_a_message_without_the_password(server, cli, old, new, words):
    server.client.set("plain", "text")
    result = cli("classify", server.url.replace(old, new), *OPTIONS)
    result.assert_refused(words)
    assert "sesame" not in result.err


def test_an_unblocked_read_is_tried_again(server, start, folder):
    server.add(make_rows(5))
    process = start("classify", server.url, *OPTIONS)
    process.wait_for_events(folder / "model", 5)
    client = server.client
    wait_until(
        lambda: any(client.client_unblock(c["id"], error=True) for c in client.client_list())
    )
    process.wait_for_message("UNBLOCKED")
    server.add(make_rows(5))
    process.wait_for_events(folder / "model", 10)


def test_a_server_that_is_busy_with_a_script_is_waited_for(server, start, folder):
    server.add(make_rows(5))
    server.client.config_set("lua-time-limit", 10)
    spare = redis.Redis("127.0.0.1", server.port, password=PASSWORD)
    spare.ping()
    script = spare.connection_pool.make_connection()
    script.send_command("EVAL", "while true do end", 0)
    process = start("classify", server.url, *OPTIONS)
    try:
        process.wait_for_message("BUSY")
    finally:
        spare.script_kill()
        script.disconnect()
    process.wait_for_events(folder / "model", 5)


def test_a_replica_that_has_lost_its_master_is_waited_for(server, start, folder):
    server.add(make_rows(5))
    server.client.config_set("replica-serve-stale-data", "no")
    server.client.replicaof("127.0.0.1", server.port)
    process = start("classify", server.url, *OPTIONS)
    process.wait_for_message("Link with MASTER is down")
    server.client.replicaof("NO", "ONE")
    process.wait_for_events(folder / "model", 5)


def test_the_acl_in_the_manual_is_enough(server, cli):
    manual = (Path(__file__).parents[3] / "docs/brokers.md").read_text("utf-8")
    rule = next(line for line in manual.splitlines() if line.startswith("ACL SETUSER"))
    server.client.execute_command(*rule.replace(">PASSWORD", f">{PASSWORD}").split())
    server.add([*numbered(range(5)), {"data": STOP}], "orders")
    url = server.url.replace("//:", "//streamdens:").replace("pets", "orders")
    result = cli("classify", url, *OPTIONS)
    result.assert_refused(END)
    assert len(result.err.splitlines()) == 1

    server.client.execute_command("ACL", "SETUSER", "streamdens", "-xinfo")
    cli("classify", url, *OPTIONS).assert_refused("does not allow XINFO", END)
    server.client.execute_command("ACL", "SETUSER", "streamdens", "-xread")
    cli("classify", url, *OPTIONS).assert_refused("xread")


@pytest.mark.parametrize(
    ("host", "words"), [("127.0.0.1", END), ("elsewhere.invalid", "IP address mismatch")]
)
def test_tls_checks_the_name_in_the_certificate(server, start, folder, host, words):
    authority, certificate = write_certificates(folder, host)
    server.stop()
    files = ["--tls-cert-file", certificate, "--tls-key-file", certificate]
    server.start("--tls-port", server.tls_port, "--tls-auth-clients", "no", *files)
    server.add([{"data": STOP}])
    url = f"rediss://:{PASSWORD}@127.0.0.1:{server.tls_port}/2?stream=pets&ssl_ca_certs={authority}"
    process = start("classify", url, *OPTIONS)
    wait_until(lambda: process.messages().endswith("\n"))
    assert words in process.messages()
