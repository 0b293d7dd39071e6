"""The service against a bare route of the same framework and the pipe, and with many keys."""

import asyncio
import json
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import uvicorn
from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import JSONResponse
from starlette.routing import Route

import streamdens
from benchmarks.pipe import make_block
from benchmarks.report import Tables, table
from benchmarks.settings import Settings
from streamdens.run import Classification, Runner
from streamdens.service.server import config

CLIENTS, LIST, TURNS = 16, 100, 3
CLASSIFY = [sys.executable, "-m", "streamdens", "classify", "--target", "label", "--json"]


async def bare(request: Request) -> JSONResponse:
    await request.json()
    return JSONResponse({"rows": []})


@contextmanager
def serving(*command: object) -> Iterator[int]:
    """Start a server whose last argument is its port, and wait until it answers."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    with subprocess.Popen([*map(str, command), str(port)], stdout=subprocess.DEVNULL) as process:
        try:
            while True:
                assert process.poll() is None
                try:
                    load(port, "/predict", [{}], 0, clients=1)
                    break
                except OSError:
                    time.sleep(0.05)
            yield port
        finally:
            process.kill()


def load(
    port: int, path: str, bodies: list, seconds: float, clients: int = CLIENTS
) -> tuple[float, float]:
    """Keep some connections busy. Give the requests a second, and the longest wait."""
    head = f"POST {path} HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\n"
    texts = map(json.dumps, bodies)
    requests = [f"{head}Content-Length: {len(text)}\r\n\r\n{text}".encode() for text in texts]
    waits, started = [], time.perf_counter()

    async def client(turn: int) -> None:
        reader, writer = await asyncio.open_connection("127.0.0.1", port)
        while not waits or time.perf_counter() - started < seconds:
            sent, turn = time.perf_counter(), turn + clients
            writer.write(requests[turn % len(requests)])
            reply = await reader.readuntil(b"\r\n\r\n")
            assert reply.startswith(b"HTTP/1.1 200") or not seconds, reply
            await reader.readexactly(int(reply.partition(b"content-length:")[2].split()[0]))
            waits.append(time.perf_counter() - sent)
        writer.close()

    async def together() -> None:
        await asyncio.gather(*map(client, range(clients)))

    asyncio.run(together())
    return len(waits) / (time.perf_counter() - started), max(waits)


def piped(records: list[dict], *options: object) -> float:
    lines = "".join(json.dumps(record) + "\n" for record in records).encode()
    done = subprocess.run([*CLASSIFY, "-", *map(str, options)], input=lines, capture_output=True)
    return json.loads(done.stdout)["events_per_second"]


def speeds(records: list[dict], seconds: float, folder: Path) -> list[list[str]]:
    lists = [records[at : at + LIST] for at in range(0, len(records), LIST)]
    with (
        serving(sys.executable, "-m", __name__) as peer,
        serving(*CLASSIFY, "--state", folder / "served", "--listen") as own,
    ):
        while load(own, "/events", lists, 1)[1] > 0.5:  # it compiles
            pass
        load(own, "/events", lists, 1)
        cases = [(peer, "/predict", records), (own, "/predict", records)]
        cases += [(own, "/events", records), (own, "/events", lists)]
        turns = [[load(*case, seconds)[0] for case in cases] for _ in range(TURNS)]
    route, predict, single, listed = map(max, zip(*turns, strict=True))
    many = records * round(10 * seconds)
    rows = piped(many, "--state", folder / "piped", "--output", folder / "rows.jsonl")
    pairs = [
        ("`/predict`", "A bare route", predict, route),
        ("`/events`", "A bare route", single, route),
        (f"`/events`, lists of {LIST}", "The pipe, with rows and a state", LIST * listed, rows),
        (f"`/events`, lists of {LIST}", "The pipe, with neither", LIST * listed, piped(many)),
    ]
    return [[*names, f"{a:,.0f}", f"{b:,.0f}", f"{a / b:.2f}×"] for *names, a, b in pairs]


def many_keys(records: list[dict], keys: int, folder: Path) -> list[str]:
    path, model = folder / "keys", streamdens.PerKey(streamdens.AdaptiveClassifier(), "key", keys)
    keyed = [records[n % (len(records) - 1)] | {"key": n % keys} for n in range(20 * keys)]
    with Runner(Classification("label"), model, state=path, checkpoint_every=10**9) as runner:
        for record in keyed:
            runner.feed(record)
        started = time.perf_counter()
    saving, started = time.perf_counter() - started, time.perf_counter()
    streamdens.load(path)
    loading, started = time.perf_counter() - started, time.perf_counter()
    with serving(*CLASSIFY, "--state", path, "--checkpoint-every", 100, "--listen") as port:
        load(port, "/events", keyed[:1], 0, clients=1)
        restart, saved_at, longest = time.perf_counter() - started, path.stat().st_mtime, 0.0
        while path.stat().st_mtime == saved_at:
            longest = max(longest, load(port, "/events", keyed[:keys], 2 * saving, clients=1)[1])
    return [f"{keys:,}", *(f"{each:.2f} s" for each in (saving, longest, loading, restart))]


def run(settings: Settings) -> Tables:
    records = [x | {"label": y} for x, y in make_block()]
    with tempfile.TemporaryDirectory() as folder:
        rows = speeds(records, 1 if settings.quick else 3, Path(folder))
        keys = many_keys(records, settings.size(10_000), Path(folder))
    times = ["A whole save", "Longest reply", "A whole load", "Restart to first reply"]
    return {
        "service": table(["Route", "Peer", "Events/s", "The peer's", "Speed"], rows, 2),
        "service-keys": table(["Keys of 20 events", *times], [keys]),
    }


if __name__ == "__main__":
    settings = config(Starlette(routes=[Route("/predict", bare, methods=["POST"])]))
    settings.port = int(sys.argv[1])
    uvicorn.Server(settings).run()
