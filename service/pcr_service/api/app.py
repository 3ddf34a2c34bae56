"""The ASGI application."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any, cast

from fastapi import FastAPI
from fastapi.middleware.asyncexitstack import AsyncExitStackMiddleware
from fastapi.routing import APIRoute, iter_route_contexts
from starlette.routing import Mount, Route
from starlette.types import ASGIApp, Receive, Scope, Send

from pcr_core.linalg.threads import single_threaded_blas
from pcr_service.api.middleware.access import RefuseOtherSites, RequireKey
from pcr_service.api.middleware.body_limits import LimitBodies
from pcr_service.api.middleware.observing import Observe
from pcr_service.api.middleware.prefix import Prefix, check_prefix
from pcr_service.api.middleware.shortcut import Shortcut
from pcr_service.api.open_inference import routes as open_inference
from pcr_service.api.openapi import document
from pcr_service.api.openapi.page import serve_docs
from pcr_service.api.resources import Resources
from pcr_service.api.routes import (
    aliases,
    datasets,
    fits,
    health,
    jobs,
    models,
    nsca,
    regression,
    report,
    tables,
)
from pcr_service.runtime import shutdown
from pcr_service.scheduling.budget import body_memory
from pcr_service.settings import Settings
from pcr_service.storage.upkeep import upkeep

_BUSIEST = ("/predict", open_inference.INFER)


class _Application(FastAPI):
    def __init__(self, settings: Settings, **options: Any) -> None:
        super().__init__(**options)
        self._settings = settings

    def all_routes(self) -> dict[str, Route | Mount]:
        """By template, as in `/models/{model_id}`."""
        routes = (context.original_route for context in iter_route_contexts(self.routes))
        return {route.path_format: route for route in routes if isinstance(route, Route | Mount)}

    def build_middleware_stack(self) -> ASGIApp:
        """From the inside out. `Observe` answers for errors, in place of FastAPI's own layers."""
        settings, routes = self._settings, self.all_routes()
        app: ASGIApp = AsyncExitStackMiddleware(self.router)
        app = Shortcut(app, *(cast(APIRoute, routes[path]) for path in _BUSIEST))
        app = LimitBodies(
            app, max_bytes=settings.max_body_bytes, memory_bytes=body_memory(settings)
        )
        if settings.api_keys:
            app = RequireKey(app, settings.api_keys)
        else:
            app = RefuseOtherSites(app, settings.allowed_hosts)
        app = Observe(app, {template: route.path_regex for template, route in routes.items()})
        if settings.root_path:
            app = Prefix(app, settings.root_path)
        return app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        """Without FastAPI's two layers around this, which only serve options that are off."""
        scope["app"] = self
        if self.middleware_stack is None:
            self.middleware_stack = self.build_middleware_stack()
        app = self.router if scope["type"] == "lifespan" else self.middleware_stack
        await app(scope, receive, send)

    def openapi(self) -> dict[str, Any]:
        return document.for_clients(super().openapi())


def create_app(settings: Settings | None = None) -> FastAPI:
    """Build the application. It opens its store only when started."""
    settings = settings or Settings()

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[dict[str, Resources]]:
        shutdown.notice_sigterm()
        resources = Resources(settings)
        # Woken by a large prediction, BLAS's own threads would spin on cores that others need.
        with single_threaded_blas(), upkeep(resources.store, resources.cache.references):
            async with resources.jobs.running():
                yield {"resources": resources}

    app = _Application(
        settings,
        title="pcr-service",
        summary="Principal component regression: fit a model, store it, and predict with it.",
        version="1.0.0",  # of the API, which changes less often than the package
        lifespan=lifespan,
        docs_url=None,  # FastAPI's own page loads its scripts from the internet
        redoc_url=None,
        redirect_slashes=False,
        # Left on, FastAPI looks for an OpenTelemetry provider again in every request.
        telemetry={"tracing": False, "metrics": False, "logs": False},
        # Generated clients take their method and class names from these two.
        generate_unique_id_function=lambda route: route.name,
        separate_input_output_schemas=False,
        responses=document.PROBLEM_RESPONSES,
    )
    # Routes are matched in order, so the busiest come first.
    for routes in (regression, fits, tables, models, aliases, datasets, jobs, health, report, nsca):
        app.include_router(routes.router)
    app.include_router(open_inference.router)
    serve_docs(app)
    check_prefix(settings.root_path, app.all_routes())
    return app
