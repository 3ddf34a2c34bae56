"""Probes and metrics. The probes run on the event loop, so busy threads cannot make them fail."""

from typing import Literal

from anyio import to_thread
from fastapi import APIRouter, Request, Response
from fastapi.responses import PlainTextResponse
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4
from pydantic import BaseModel, Field

from pcr_service.api.resources import resources_of
from pcr_service.errors import UnavailableError
from pcr_service.runtime import metrics, shutdown

router = APIRouter(tags=["health"])


class Health(BaseModel):
    """The answer to a probe."""

    status: Literal["ok"] = Field(description="Always `ok`.")


@router.get("/health/live")
async def check_live() -> Health:
    """The process is running."""
    return Health(status="ok")


@router.get("/health/ready")
async def check_ready(request: Request) -> Health:
    """The service takes requests: it has reached its store once, and is not stopping."""
    if shutdown.draining.is_set():
        raise UnavailableError("draining", "The service is stopping. Use another replica.")
    # A later outage must not take out every replica at once: loaded models still predict.
    blobs = resources_of(request).store.blobs
    if not blobs.reached:
        await to_thread.run_sync(blobs.keys, "probe")
    return Health(status="ok")


@router.get("/metrics", response_class=PlainTextResponse)
async def get_metrics() -> Response:
    """Get the metrics of all workers, in Prometheus' text format."""
    return Response(metrics.render(), media_type=CONTENT_TYPE_PLAIN_0_0_4)
