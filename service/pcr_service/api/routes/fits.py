"""POST /fit."""

from anyio import to_thread
from fastapi import APIRouter, Request, Response

from pcr_service.api.bodies import JsonBodyRoute, json_response
from pcr_service.api.resources import Resources, resources_of
from pcr_service.api.schemas.fit import FitRequest
from pcr_service.records import ModelSummary
from pcr_service.use_cases import fitting

router = APIRouter(tags=["regression"], route_class=JsonBodyRoute)


@router.post("/fit", status_code=201, response_model=ModelSummary)
async def fit(body: FitRequest, request: Request) -> Response:
    """Fit a model and store it. By the time of the answer, the model is on disk."""
    resources = resources_of(request)
    return await to_thread.run_sync(_fit, resources, body, limiter=resources.fit_slots)


def _fit(resources: Resources, body: FitRequest) -> Response:
    plan = body.source().plan(body.spec(), resources.whole_store, resources.settings)
    fitted = plan.run(lambda *_: None)
    summary = fitting.summarise(fitted, body.labels)
    resources.store.save(fitted.model, summary, fitted.table_facts)
    return json_response(summary, 201)
