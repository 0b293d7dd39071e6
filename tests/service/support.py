"""A client, and a service in a thread of the test's own process."""

import http.client
import json
import re
import socket
import threading
from contextlib import closing
from typing import NamedTuple

import uvicorn

from streamdens import service

from ..cli.support import PATIENCE, wait_until

JSON = {"Content-Type": "application/json"}


class Reply(NamedTuple):
    status: int
    text: str
    headers: dict

    @property
    def json(self):
        return json.loads(self.text)

    @property
    def rows(self):
        assert self.status == 200, self.text
        return self.json["rows"]


class Client:
    def __init__(self, port):
        self.port, self.url = port, f"http://127.0.0.1:{port}"

    def send(self, method, path, body=None, headers=None):
        with closing(http.client.HTTPConnection("127.0.0.1", self.port, timeout=PATIENCE)) as link:
            link.request(method, path, body, headers or {})
            reply = link.getresponse()
            return Reply(reply.status, reply.read().decode(), reply.headers)

    def get(self, path, headers=None):
        return self.send("GET", path, headers=headers)

    def post(self, records, path="/events", key=None):
        headers = JSON | ({"Idempotency-Key": key} if key else {})
        return self.send("POST", path, json.dumps(records), headers)

    def begin(self, length):
        """Send only the head of a request, and give its socket."""
        link = socket.create_connection(("127.0.0.1", self.port), timeout=PATIENCE)
        head = "POST /events HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\n"
        link.sendall(f"{head}{length}\r\n\r\n".encode())
        return link


class Served(Client):
    def __init__(self, runner, token):
        self.runner, own = runner, socket.create_server(("127.0.0.1", 0))
        super().__init__(own.getsockname()[1])
        config = uvicorn.Config(service.app(runner, token), log_config=None, ws="none")
        self._server = uvicorn.Server(config)
        self._thread = threading.Thread(target=self._server.run, args=([own],), daemon=True)
        self._thread.start()
        wait_until(lambda: self._server.started)

    def stop(self):
        self._server.should_exit = True
        self._thread.join(PATIENCE)


def listening(process):
    process.wait_for_message("listening on")
    return process, Client(int(re.search(r"listening on \S+:(\d+)", process.messages())[1]))
