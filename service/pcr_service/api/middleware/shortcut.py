"""A short way to the busiest route."""

from fastapi import Request
from starlette.types import ASGIApp, Receive, Scope, Send

from pcr_service.api.bodies import JsonBodyRoute
from pcr_service.api.paths import route_path


class Shortcut:
    """Calls one route's handler directly. FastAPI still documents it, and refuses other methods.

    What skipping its routing and its scopes for dependencies saves pays for metrics and a log line.
    """

    def __init__(self, app: ASGIApp, route: JsonBodyRoute) -> None:
        self._app, self._path, self._handle = app, route.path, route.get_route_handler()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["method"] == "POST" and route_path(scope) == self._path:
            response = await self._handle(Request(scope, receive))
            await response(scope, receive, send)
        else:
            await self._app(scope, receive, send)
