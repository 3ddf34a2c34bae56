"""The ASGI application."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any

from fastapi import FastAPI

from pcr_service.api import docs, problems
from pcr_service.api.resources import Resources
from pcr_service.api.routes import datasets, fits, health, models, nsca, regression, report, tables
from pcr_service.settings import Settings

_PROBLEM_CONTENT = {problems.MEDIA_TYPE: {"schema": {"$ref": "#/components/schemas/Problem"}}}


class _Application(FastAPI):
    def openapi(self) -> dict[str, Any]:
        # FastAPI collects a schema only where it can also declare it as application/json.
        document = super().openapi()
        document["components"]["schemas"]["Problem"] = problems.Problem.model_json_schema()
        return document


def create_app(settings: Settings | None = None) -> FastAPI:
    """Build the application. It reads the environment and opens its store only when started."""

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[dict[str, Resources]]:
        yield {"resources": Resources(settings or Settings())}

    app = _Application(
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
        responses={
            "4XX": {"description": "The request was refused.", "content": _PROBLEM_CONTENT},
            "5XX": {"description": "The service failed.", "content": _PROBLEM_CONTENT},
        },
    )
    problems.handle_errors(app)
    # Routes are matched in order, so the busiest come first.
    for routes in (regression, fits, tables, models, datasets, health, report, nsca):
        app.include_router(routes.router)
    docs.serve_docs(app)
    return app
