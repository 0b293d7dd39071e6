"""Redis Streams, against a real server on this machine."""

import json
import os
import shutil
import signal
import socket
import subprocess
from pathlib import Path

import pytest
import redis

from .support import as_jsonl, kill_repeatedly, make_rows, saved_bytes, taught, wait_until

PASSWORD = "open-sesame"
OPTIONS = ["--target", "label", "--model", "histogram", "--state", "model"]

pytestmark = pytest.mark.skipif(
    not shutil.which("redis-server") and not os.environ.get("CI"), reason="needs redis-server"
)


class Server:
    def __init__(self, folder):
        with socket.socket() as probe:
            probe.bind(("127.0.0.1", 0))
            self.port = probe.getsockname()[1]
        self.folder = folder
        self.url = f"redis://:{PASSWORD}@127.0.0.1:{self.port}/2?stream=pets"
        self.client = redis.Redis("127.0.0.1", self.port, db=2, password=PASSWORD)

    def start(self):
        options = ["--bind", "127.0.0.1", "--port", str(self.port), "--dir", self.folder]
        options += ["--requirepass", PASSWORD, "--save", ""]
        self.process = subprocess.Popen(["redis-server", *options], stdout=subprocess.DEVNULL)
        wait_until(self._answers)

    def _answers(self):
        assert self.process.poll() is None
        try:
            return self.client.ping()
        except redis.ConnectionError:
            return False

    def stop(self):
        self.process.kill()
        self.process.wait()

    def add(self, rows):
        pipeline = self.client.pipeline(transaction=False)
        for row in rows:
            pipeline.xadd("pets", row)
        return [entry_id.decode() for entry_id in pipeline.execute()]


@pytest.fixture
def server(tmp_path_factory):
    server = Server(tmp_path_factory.mktemp("redis"))
    server.start()
    yield server
    server.stop()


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


def test_trimming_past_the_position_is_mentioned(server, cli):
    rows = [*make_rows(5), {"mass": "heavy"}]
    server.add(rows)
    assert "trimmed" not in cli("classify", server.url, *OPTIONS).err
    server.add(rows)
    server.client.xtrim("pets", maxlen=3, approximate=False)
    assert "was trimmed past entry" in cli("classify", server.url, *OPTIONS).err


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
