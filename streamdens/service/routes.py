"""The routes of the service."""

import json
from collections import Counter
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any

import msgspec
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.middleware import Middleware
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from streamdens.io.errors import BadEvent
from streamdens.run import Runner
from streamdens.service import metrics
from streamdens.service.bodies import Bodies, records_of
from streamdens.service.guard import Guard, check_token, error
from streamdens.service.page import page
from streamdens.service.status import Status
from streamdens.service.worker import Worker, unavailable

BRIEF_BYTES = 4096
JSON = "application/json"


def app(runner: Runner, token: str | None = None) -> Starlette:
    """Return an ASGI application that offers a runner as `--listen` does.

    It drives the runner in a thread of its own, and closes it when the server shuts down.
    Serve it from one process.

    Parameters
    ----------
    runner
        Without a source, it takes its events over HTTP. With one, only the `GET` routes are there.
    token
        What clients must send as `Authorization: Bearer`. Without it, only localhost is served.
    """
    return Service(runner, token).app


class Service:
    """Each route hands its work to the worker, so a slow client keeps nobody else waiting."""

    def __init__(self, runner: Runner, token: str | None) -> None:
        if token is not None:
            check_token(token)
        self._runner, self._status, self._bodies = runner, Status(runner), Bodies()
        self.worker = Worker(runner, self._status.sample)
        self._statuses = Counter[int]()
        self._has_predicted = False
        posts = [self.events, self.predict] if self.worker.intake else []
        gets = [self.summary, self.metrics, self.healthz, self.status]
        self.app = Starlette(
            routes=[
                *(Route(f"/{each.__name__}", each, methods=["POST"]) for each in posts),
                *(Route(f"/{each.__name__}", each) for each in gets),
                Route("/", self.page),
            ],
            middleware=[Middleware(Guard, token, self._statuses)],
            exception_handlers={HTTPException: _refuse, BadEvent: _refuse},
            lifespan=self._lifespan,
        )

    async def events(self, request: Request) -> Response:
        intake, key = self.worker.intake, request.headers.get("idempotency-key") or None
        assert intake is not None
        with self._bodies.holding(request):
            records = records_of(await self._bodies.read(request))
            return _json({"rows": await self.worker.change(lambda: intake.take(records, key))})

    async def predict(self, request: Request) -> Response:
        with self._bodies.holding(request):
            records = records_of(body := await self._bodies.read(request))
            # The first answer may have to compile.
            is_brief = self._has_predicted and len(body) <= BRIEF_BYTES
            ask = self.worker.ask_briefly if is_brief else self.worker.ask
            rows = await ask(lambda: self._runner.answer(records))
        self._has_predicted = True
        return _json({"rows": rows})

    async def summary(self, request: Request) -> Response:
        return _json(await self.worker.ask(self._runner.summary))

    async def metrics(self, request: Request) -> Response:
        figures = await self.worker.ask(self._status.figures)
        text = metrics.exposition(
            figures | {"queued_requests": self.worker.waiting}, self._statuses
        )
        return Response(text, media_type=metrics.MEDIA_TYPE)

    async def healthz(self, request: Request) -> Response:
        self.worker.start()
        if self.worker.has_ended:
            raise unavailable("the service has stopped")
        return _json({"status": "ok"})

    async def status(self, request: Request) -> Response:
        key, find = request.query_params.get("key"), request.query_params.get("find", "")
        queued = self.worker.waiting if self.worker.intake else None
        report = await self.worker.ask(lambda: self._status.report(key, find))
        return _json(report | {"queued": queued})

    async def page(self, request: Request) -> Response:
        return page()

    @asynccontextmanager
    async def _lifespan(self, _: Starlette) -> AsyncIterator[None]:
        self.worker.start()
        yield
        await run_in_threadpool(self.worker.stop)


def _json(content: Any) -> Response:
    """Write NaN as null, since a browser reads no NaN."""
    try:
        data = msgspec.json.encode(content)
    except (TypeError, ValueError):  # such as a key that is a truth value
        plain = json.loads(json.dumps(content, default=str), parse_constant=lambda _: None)
        data = json.dumps(plain).encode()
    return Response(data, media_type=JSON)


async def _refuse(request: Request, reason: Exception) -> Response:
    if isinstance(reason, HTTPException):
        return error(reason.status_code, reason.detail, dict(reason.headers or {}))
    return error(422, str(reason))
