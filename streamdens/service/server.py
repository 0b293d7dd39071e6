"""Serves a runner at an address, as `--listen` does."""

import socket
import threading
from collections.abc import Callable
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import uvicorn

from streamdens.io.errors import InputError, excerpt, log
from streamdens.run import Runner
from streamdens.service.guard import check_token, is_loopback
from streamdens.service.routes import Service

GRACE_SECONDS = 1


class Listener:
    """Takes its port at once, so that a mistake shows before a model is loaded."""

    def __init__(self, address: str, token_file: Path | None) -> None:
        self._token = None if token_file is None else _read_token(token_file)
        host, port = _parse(address)
        if not (self._token or is_loopback(host)):
            raise InputError(f"other machines can reach {host}, so pass --token-file FILE")
        try:
            family, kind, protocol, _, place = socket.getaddrinfo(
                "127.0.0.1" if host == "localhost" else host, port, type=socket.SOCK_STREAM
            )[0]
            made = socket.create_server(place, family=family)
        except OSError as error:
            raise InputError(f"cannot listen on {address}: {error.strerror or error}") from error
        # asyncio turns off the delay of small packets only if the socket names its protocol.
        self._socket = socket.socket(family, kind, protocol, made.detach())
        shown = f"[{host}]" if ":" in host else host
        self.url = f"http://{shown}:{self._socket.getsockname()[1]}"

    def serve(self, runner: Runner, on_pause: Callable[[], object] | None = None) -> dict[str, Any]:
        """Do as `runner.run`. The job stays in this thread, where signals arrive."""
        with runner:
            service = Service(runner, self._token)
            service.worker.is_started = True
            server = uvicorn.Server(config(service.app))
            thread = threading.Thread(target=server.run, args=([self._socket],), daemon=True)
            thread.start()
            log.warning(f"listening on {self.url}")
            try:
                service.worker.work(on_pause)
            finally:
                server.should_exit = True
                thread.join()
        return runner.summary()

    def close(self) -> None:
        self._socket.close()


def config(app: Any) -> uvicorn.Config:
    return uvicorn.Config(
        app,
        lifespan="off",
        ws="none",
        access_log=False,
        log_config=None,
        log_level="error",
        proxy_headers=False,
        server_header=False,
        timeout_graceful_shutdown=GRACE_SECONDS,
    )


def _parse(address: str) -> tuple[str, int]:
    try:
        url = urlsplit(f"//{address}" if ":" in address else f"//:{address}")
        if url.port is not None and not url.path:
            return url.hostname or "127.0.0.1", url.port
    except ValueError:
        pass
    raise InputError(f"--listen takes PORT or HOST:PORT, not {excerpt(address)}")


def _read_token(path: Path) -> str:
    check_token(token := path.read_text("utf-8-sig", errors="replace").strip())
    return token
