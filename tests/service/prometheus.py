"""The real Prometheus and Alertmanager on 127.0.0.1, and a target whose values a test sets."""

import http.server
import json
import random
import shutil
import subprocess
import threading
from contextlib import suppress

import pytest

from ..cli.servers import free_ports
from ..cli.support import wait_until
from .support import Client

SCRAPE_SECONDS = 0.1


class Server(Client):
    def __init__(self, programs, folder, config, *options):
        if not (program := next(filter(None, map(shutil.which, programs)), None)):
            pytest.skip(f"{programs[0]} is not installed")
        super().__init__(*free_ports(1))
        (path := folder / f"{programs[0]}.yml").write_text(json.dumps(config))
        self._command = [program, f"--config.file={path}", *options]
        self._command += [f"--web.listen-address=127.0.0.1:{self.port}", "--log.level=error"]
        self._process = None

    def start(self):
        self._process = subprocess.Popen(self._command)
        wait_until(self._is_ready)
        return self

    def stop(self):
        if self._process:
            self._process.terminate()
            self._process.wait()

    def _is_ready(self):
        assert self._process.poll() is None
        with suppress(OSError):
            return self.get("/-/ready").status == 200


def prometheus(folder, target, *options):
    job = {"job_name": "shop", "static_configs": [{"targets": [f"127.0.0.1:{target.port}"]}]}
    config = {"scrape_configs": [job | {"scrape_interval": f"{round(1000 * SCRAPE_SECONDS)}ms"}]}
    storage = f"--storage.tsdb.path={folder / 'samples'}"
    server = Server(["prometheus"], folder, config, storage, *options)
    server.source = f"prometheus://127.0.0.1:{server.port}"
    return server


def alertmanager(folder):
    config = {"route": {"receiver": "nobody"}, "receivers": [{"name": "nobody"}]}
    options = f"--storage.path={folder / 'alerts'}", "--cluster.listen-address="
    server = Server(["prometheus-alertmanager", "alertmanager"], folder, config, *options)
    server.alerts = lambda: server.get("/api/v2/alerts").json
    return server


def backfill(folder, lines):
    """Give Prometheus a past, before it starts."""
    (folder / "past").write_text("".join(lines) + "# EOF\n")
    command = "promtool tsdb create-blocks-from openmetrics --max-block-duration 500h".split()  # noqa: SIM905
    subprocess.run([*command, folder / "past", folder / "samples"], check=True, capture_output=True)


class Target(http.server.ThreadingHTTPServer):
    """Has a noisy gauge for each host in `levels`."""

    def __init__(self, levels):
        super().__init__(("127.0.0.1", 0), _Scrape)
        self.levels, self.port, self.noise = levels, self.server_port, random.Random(0)
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()

    def handle_error(self, *_):
        """Prometheus hangs up on a scrape that a busy machine has delayed."""


class _Scrape(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        levels, gauss = dict(self.server.levels), self.server.noise.gauss
        lines = [f'latency{{host="{host}"}} {gauss(level, 1)}\n' for host, level in levels.items()]
        self.send_response(200)
        self.send_header("Content-Type", "text/plain; version=0.0.4")
        self.end_headers()
        self.wfile.write("".join(lines).encode())

    def log_message(self, *_):
        pass
