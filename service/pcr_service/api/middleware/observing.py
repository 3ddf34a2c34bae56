"""Gives each request an id and an answer, whatever is raised, and then counts and logs it."""

import asyncio
import random
import re
from collections.abc import Awaitable, Mapping
from functools import cache
from http import HTTPMethod
from time import perf_counter

from prometheus_client import Counter, Histogram
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from pcr_service.api import problems
from pcr_service.api.paths import route_path
from pcr_service.runtime import logs, metrics

_ID_HEADER = b"x-request-id"
_HARMLESS_ID = re.compile(rb"[A-Za-z0-9._:-]{1,128}")
_METHODS = frozenset(HTTPMethod.__members__)


class Observe:
    def __init__(self, app: ASGIApp, templates: Mapping[str, re.Pattern[str]]) -> None:
        """`templates` has each route's template, with the pattern of the paths that it takes."""
        self._app, self._templates = app, templates

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        started, path, request_id = perf_counter(), route_path(scope), _request_id(scope)
        logs.request_id.set(request_id.decode())
        status, code = 0, None

        def send_with_id(message: Message) -> Awaitable[None]:
            nonlocal status
            if message["type"] == "http.response.start":
                status = message["status"]
                message["headers"] = [*message["headers"], (_ID_HEADER, request_id)]
            return send(message)

        try:
            await self._app(scope, receive, send_with_id)
        except Exception as error:
            if status:  # too late for another answer: the server closes the connection
                raise
            problem, response = problems.answer(error, scope)
            code = problem.code
            await response(scope, receive, send_with_id)
        finally:
            # After the answer has left, and together with the records of other requests.
            facts = (scope["method"], path, status or 500, code, perf_counter() - started)
            asyncio.get_running_loop().call_soon(self._record, *facts)

    def _record(self, method: str, path: str, status: int, code: str | None, time: float) -> None:
        # Neither as it came: a path may hold a name, and each new label is a new series.
        method = method if method in _METHODS else "other"
        route = path if path in self._templates else self._template_of(path)
        count, durations = _series(method, route, status)
        count.inc()
        durations.observe(time)
        logs.log_request(method, route, status, code, time)

    def _template_of(self, path: str) -> str:
        found = (template for template, pattern in self._templates.items() if pattern.match(path))
        return next(found, "unmatched")


def _request_id(scope: Scope) -> bytes:
    for name, value in scope["headers"]:
        if name == _ID_HEADER and _HARMLESS_ID.fullmatch(value):
            return bytes(value)
    return b"%032x" % random.getrandbits(128)


@cache
def _series(method: str, route: str, status: int) -> tuple[Counter, Histogram]:
    """Looking labels up costs more than counting."""
    return (
        metrics.REQUESTS.labels(method, route, status),
        metrics.REQUEST_SECONDS.labels(method, route),
    )
