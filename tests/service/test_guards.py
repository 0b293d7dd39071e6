"""Limits, tokens, and what another site's page could try."""

import asyncio
import json
import signal
import socket
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from streamdens import service
from streamdens.service import bodies, worker

from ..cli.support import wait_until
from .support import JSON
from .test_events import ROWS, classifying

COMMAND = "classify", "--target", "label", "--model", "histogram"
BODY = json.dumps(ROWS[0])


def test_a_full_queue_gives_503_while_health_still_answers(serve, monkeypatch):
    monkeypatch.setattr(worker, "QUEUE_LIMIT", 3)
    client, entered, released = serve(classifying()), threading.Event(), threading.Event()
    client.runner._feeder.on_event = lambda _: entered.set() or released.wait(60)
    with ThreadPoolExecutor(6) as pool:
        replies = [pool.submit(client.post, ROWS[0])]
        entered.wait(60)
        replies += [pool.submit(client.post, ROWS[0]) for _ in range(5)]
        wait_until(lambda: sum(reply.done() for reply in replies) == 2)
        assert client.get("/healthz").status == 200
        released.set()
    statuses = sorted((r.result().status, r.result().headers["Retry-After"]) for r in replies)
    assert statuses == [(200, None)] * 4 + [(503, "1")] * 2
    assert client.runner.model.n_events == 4


def test_a_body_past_the_limit_gets_413_before_it_is_sent(serve):
    client = serve(classifying())
    with client.begin(f"Content-Length: {bodies.BODY_LIMIT + 1}") as link:
        assert b" 413 " in link.recv(1000)
    with client.begin("Transfer-Encoding: chunked") as link:
        link.sendall(b"%x\r\n" % 2**30 + b" " * (bodies.BODY_LIMIT + 1))
        assert b" 413 " in link.recv(1000)
    assert client.post([{}] * (bodies.RECORD_LIMIT + 1)).status == 413
    assert client.send("POST", "/events", BODY.ljust(bodies.BODY_LIMIT), JSON).status == 200


def test_stalled_bodies_hold_bounded_memory_for_a_bounded_time(serve, monkeypatch):
    monkeypatch.setattr(bodies, "TOTAL_LIMIT", 1000)
    monkeypatch.setattr(bodies, "BODY_SECONDS", 1)
    client = serve(classifying())
    with client.begin("Content-Length: 2000") as link:
        link.sendall(b" " * 990)
        wait_until(lambda: client.post({"mass": [1, 2, 3]}).status == 503)
        assert b" 408 " in link.recv(1000)
    assert client.post(ROWS[0]).status == 200


def test_another_site_can_neither_read_nor_teach(serve):
    client = serve(classifying())
    for host in "example.org", "localhost.example.org:80", "127.0.0.1.example.org", "[":
        assert client.get("/summary", {"Host": host}).status == 403
        assert client.send("POST", "/events", BODY, JSON | {"Host": host}).status == 403
    for kind in "text/plain", "application/x-www-form-urlencoded", "text/plain;application/json":
        assert client.send("POST", "/events", BODY, {"Content-Type": kind}).status == 415
    assert client.send("POST", "/events", BODY).status == 415
    asking = client.send("OPTIONS", "/events", headers={"Origin": "https://example.org"})
    assert "Access-Control-Allow-Origin" not in asking.headers
    for host in "localhost:1", "[::1]:8000", "LOCALHOST":
        assert client.get("/summary", {"Host": host}).json["events"] == 0


@pytest.mark.parametrize(("server", "status"), [("192.0.2.1", 403), ("127.0.0.1", 200)])
def test_an_app_without_a_token_serves_only_the_loopback(server, status):
    scope = {"type": "http", "method": "GET", "path": "/", "server": (server, 80)}
    scope |= {"headers": [(b"host", b"localhost")], "query_string": b""}
    sent = asyncio.Queue()
    asyncio.run(service.app(classifying())(scope, None, sent.put))
    assert sent.get_nowait()["status"] == status


def test_a_token_guards_every_route_but_health_and_is_never_shown(listen):
    Path("token").write_text("hunter2\n")
    process, client = listen(*COMMAND, "--token-file", "token")
    right = {"Authorization": "Bearer hunter2", "Host": "models.example.org"}
    for wrong in {}, {"Authorization": "Bearer hunter"}, {"Authorization": "Basic hunter2"}:
        for path in "/", "/summary", "/metrics", "/status":
            assert (client.get(path, wrong).status, client.get(path, right).status) == (401, 200)
        assert client.send("POST", "/events", BODY, JSON | wrong).status == 401
    assert client.send("POST", "/events", BODY, JSON | right).status == 200
    assert client.get("/healthz").status == 200
    assert "hunter" not in process.finish(signal.SIGINT)[1] + process.messages()


def test_mistakes_in_the_options_are_named(cli):
    Path("empty").write_text("\n")
    assert "--listen" in cli(*COMMAND).err
    assert cli("classify", "--help").code == 0
    cli(*COMMAND, "--listen", "0.0.0.0:0").assert_refused("--token-file")
    cli(*COMMAND, "--listen", "0", "--token-file", "empty").assert_refused("a token is")
    cli(*COMMAND, "-", "--token-file", "empty").assert_refused("needs --listen")
    for address in "http", "70000", "localhost:", "http://localhost:1":
        cli(*COMMAND, "--listen", address).assert_refused("HOST:PORT")
    with socket.create_server(("127.0.0.1", 0)) as taken:
        cli(*COMMAND, "--listen", taken.getsockname()[1]).assert_refused("cannot listen")
