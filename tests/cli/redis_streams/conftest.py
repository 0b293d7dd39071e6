"""A real Redis server on this machine."""

import os
import shutil
import subprocess
from contextlib import closing

import pytest
import redis

from streamdens.io.brokers.address import parse_address
from streamdens.io.brokers.redis import RedisSource

from ..servers import free_ports
from ..support import wait_until

PASSWORD = "open-sesame"


class Server:
    def __init__(self, folder):
        self.port, self.tls_port = free_ports(2)
        self.folder = folder
        self.url = f"redis://:{PASSWORD}@127.0.0.1:{self.port}/2?stream=pets"
        self.client = redis.Redis("127.0.0.1", self.port, db=2, password=PASSWORD)

    def start(self, *more):
        options = ["--bind", "127.0.0.1", "--port", str(self.port), "--dir", self.folder]
        options += ["--requirepass", PASSWORD, "--save", "", *map(str, more)]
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

    def add(self, rows, key="pets", entry_id=lambda row: "*"):
        pipeline = self.client.pipeline(transaction=False)
        for row in rows:
            pipeline.xadd(key, row, entry_id(row))
        return [entry_id.decode() for entry_id in pipeline.execute()]


@pytest.fixture
def server(tmp_path_factory):
    if not shutil.which("redis-server") and not os.environ.get("CI"):
        pytest.skip("needs redis-server")
    server = Server(tmp_path_factory.mktemp("redis"))
    server.start()
    yield server
    server.stop()


@pytest.fixture
def source(server, monkeypatch):
    monkeypatch.setattr("streamdens.io.brokers.redis.POLL_SECONDS", 0.001)
    with closing(RedisSource(parse_address(server.url, None))) as source:
        yield source
