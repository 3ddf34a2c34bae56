"""A model's report, as a page for people."""

from anyio import to_thread
from fastapi import APIRouter, Request
from fastapi.responses import HTMLResponse

from pcr_service.api.resources import Resources, resources_of
from pcr_service.api.routes.models import ModelIdInPath
from pcr_service.report import render_report
from pcr_service.storage.opening import font_cache

router = APIRouter(prefix="/models", tags=["models"])


@router.get("/{model_id}/report", response_class=HTMLResponse)
async def get_report(model_id: ModelIdInPath, request: Request) -> HTMLResponse:
    """Get a page of plots, outliers and settings. It needs no other file, so it can be mailed."""
    resources = resources_of(request)
    page = await to_thread.run_sync(_page, resources, model_id, limiter=resources.report_slot)
    return HTMLResponse(page)


def _page(resources: Resources, reference: str) -> str:
    model_id = resources.store.aliases.resolve(reference)
    return render_report(
        resources.cache.get(model_id).model,
        resources.store.models.summary(model_id),
        resources.store.models.row_labels(model_id),
        cache_folder=font_cache(resources.settings),
    )
