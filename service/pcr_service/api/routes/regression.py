"""POST /fit and POST /predict."""

from anyio import to_thread
from fastapi import APIRouter, Request, Response

from pcr_core import Model
from pcr_service import use_cases
from pcr_service.api.bodies import JsonBodyRoute, json_response
from pcr_service.api.resources import resources_of
from pcr_service.api.schemas import FitRequest, PredictRequest, PredictResponse
from pcr_service.records import ModelSummary
from pcr_service.storage.models import ModelStore

# Up to this many cells, predicting takes less time than handing the work to a thread.
_MOST_INLINE_CELLS = 20_000

router = APIRouter(tags=["regression"], route_class=JsonBodyRoute)


@router.post("/fit", status_code=201, response_model=ModelSummary)
async def fit(body: FitRequest, request: Request) -> Response:
    """Fit a model and store it. By the time of the answer, the model is on disk."""
    resources = resources_of(request)
    return await to_thread.run_sync(_fit, resources.store, body, limiter=resources.fit_slots)


@router.post("/predict", response_model=PredictResponse)
async def predict(body: PredictRequest, request: Request) -> Response:
    """Predict each of a stored model's targets for new rows."""
    cache = resources_of(request).cache
    model = cache.peek(body.model_id) or await to_thread.run_sync(cache.get, body.model_id)
    if body.X.size <= _MOST_INLINE_CELLS:
        return _predict(model, body)
    return await to_thread.run_sync(_predict, model, body)


def _fit(store: ModelStore, body: FitRequest) -> Response:
    summary = use_cases.fit_and_store(
        store,
        body.X,
        body.named_targets(),
        body.spec(),
        feature_names=body.feature_names,
        labels=body.labels,
    )
    return json_response(summary, 201)


def _predict(model: Model, body: PredictRequest) -> Response:
    by_target = use_cases.predict(model, body.X, body.feature_names)
    predictions = {name: values.tolist() for name, values in by_target.items()}
    return json_response(PredictResponse(model_id=body.model_id, predictions=predictions))
