"""The two routes that start a fit: one waits for the model, and one answers with a job."""

import asyncio
from collections.abc import Awaitable

import anyio
from anyio import to_thread
from fastapi import APIRouter, Request, Response
from starlette.requests import ClientDisconnect

from pcr_service.api.bodies import JsonBodyRoute, json_response
from pcr_service.api.idempotency import KEY_HEADER, idempotency_key
from pcr_service.api.resources import resources_of
from pcr_service.api.schemas.fit import FitRequest
from pcr_service.records.jobs import Job
from pcr_service.records.models import ModelSummary

router = APIRouter(route_class=JsonBodyRoute)


@router.post(
    "/fit",
    status_code=201,
    response_model=ModelSummary,
    tags=["regression"],
    openapi_extra=KEY_HEADER,
)
async def fit(body: FitRequest, request: Request) -> Response:
    """Fit a model and store it. By the time of the answer, the model is in the store."""
    resources = resources_of(request)
    order, key = body.order(), await idempotency_key(request, body, "fit")
    # With a key the fit is a job, which outlives this wait, for the client's retry to find.
    work = resources.jobs.fit_once(order, key) if key else resources.fitter.fit(order)
    summary = await _while_client_waits(request, work)
    return await to_thread.run_sync(json_response, summary, 201)


@router.post("/jobs", status_code=202, response_model=Job, tags=["jobs"], openapi_extra=KEY_HEADER)
async def create_job(body: FitRequest, request: Request) -> Response:
    """Check the body of a fit, and run it in the background."""
    key = await idempotency_key(request, body, "jobs")
    job = await resources_of(request).jobs.submit(body.order(), key)
    response = json_response(job, 202)
    response.headers["Location"] = f"jobs/{job.job_id}"  # relative, so right under any prefix
    return response


async def _while_client_waits(request: Request, work: Awaitable[ModelSummary]) -> ModelSummary:
    async def watch() -> None:
        await request.receive()  # after the body, the only message is that the client has gone
        scope.cancel()

    with anyio.CancelScope() as scope:
        watcher = asyncio.create_task(watch())
        try:
            return await work
        finally:
            watcher.cancel()
    raise ClientDisconnect
