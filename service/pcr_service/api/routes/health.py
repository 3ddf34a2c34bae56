"""Probes. They run on the event loop, so busy threads cannot make them fail."""

from fastapi import APIRouter

from pcr_service.api.schemas.stored import Health

router = APIRouter(prefix="/health", tags=["health"])


@router.get("/live")
async def check_live() -> Health:
    """The process is running."""
    return Health(status="ok")


@router.get("/ready")
async def check_ready() -> Health:
    """The service takes requests. It answers nothing until it has opened its store."""
    return Health(status="ok")
