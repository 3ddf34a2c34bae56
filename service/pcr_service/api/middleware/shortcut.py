"""A short way to the busiest routes."""

from fastapi import Request
from fastapi.routing import APIRoute
from starlette.types import ASGIApp, Receive, Scope, Send

from pcr_service.api.paths import route_path
from pcr_service.runtime.gathering import Convoy, next_turn


class Shortcut:
    """Calls POST routes' handlers directly. FastAPI still has them, and refuses other methods.

    What skipping its routing and its scopes for dependencies saves pays for metrics and a log line.
    """

    def __init__(self, app: ASGIApp, *routes: APIRoute) -> None:
        self._app, self._convoy = app, Convoy()
        self._handlers = [(route.path_regex, route.get_route_handler()) for route in routes]

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["method"] == "POST":
            path = route_path(scope)
            for pattern, handle in self._handlers:
                if found := pattern.match(path):
                    scope["path_params"] = found.groupdict()
                    await self._convoy.join()
                    response = await handle(Request(scope, receive))
                    await next_turn()
                    return await response(scope, receive, send)
        return await self._app(scope, receive, send)
