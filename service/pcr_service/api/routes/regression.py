"""The routes that take samples as JSON, or name a dataset: predict and evaluate."""

from anyio import to_thread
from fastapi import APIRouter, Request, Response

from pcr_core import Model
from pcr_service.api import dispatch
from pcr_service.api.bodies import JsonBodyRoute, json_response
from pcr_service.api.resources import Resources, resources_of
from pcr_service.api.routes.models import ModelIdInPath
from pcr_service.api.schemas.evaluate import EvaluateRequest
from pcr_service.api.schemas.predict import PredictRequest, PredictResponse
from pcr_service.records.models import Evaluation
from pcr_service.storage.cache import LoadedModel
from pcr_service.use_cases import evaluating, predicting

router = APIRouter(tags=["regression"], route_class=JsonBodyRoute)


@router.post("/predict", response_model=PredictResponse)
async def predict(body: PredictRequest, request: Request) -> Response:
    """Predict each of a stored model's targets for new rows."""
    resources = resources_of(request)
    loaded = await dispatch.load_model(resources, body.model_id)
    if _is_cheap(loaded.model, body):
        return _predict(resources, loaded, body)
    limiter = resources.table_slots if body.dataset else resources.predict_slots
    return await to_thread.run_sync(_predict, resources, loaded, body, limiter=limiter)


@router.post("/models/{model_id}/evaluate", response_model=Evaluation)
async def evaluate(body: EvaluateRequest, request: Request, model_id: ModelIdInPath) -> Response:
    """Measure a stored model's errors on a test set."""
    resources = resources_of(request)
    limiter = resources.table_slots if body.dataset else None
    return await to_thread.run_sync(_evaluate, resources, model_id, body, limiter=limiter)


def _is_cheap(model: Model, body: PredictRequest) -> bool:
    if body.X is None:
        return False
    passes = 1 + (body.interval is not None) + len(body.include) * model.n_components
    return dispatch.is_cheap(model, len(body.X), passes)


def _predict(resources: Resources, loaded: LoadedModel, body: PredictRequest) -> Response:
    model = loaded.model
    if dataset := body.dataset:
        encoding, table = loaded.encoding, resources.store.datasets.load(dataset.id)
        prediction = predicting.predict_table(
            model, encoding, table, level=body.interval, include=body.include
        )
    else:
        prediction = predicting.predict_arrays(
            model, body.matrix(), body.feature_names, level=body.interval, include=body.include
        )
    if not (dataset or body.interval or body.include):
        # Checking and writing the fields that do not apply would take longer than a row does.
        by_target = dict(zip(model.target_names, prediction.values.T.tolist(), strict=True))
        return json_response({"model_id": loaded.model_id, "predictions": by_target})
    return json_response(PredictResponse.of(prediction, model, loaded.model_id))


def _evaluate(resources: Resources, reference: str, body: EvaluateRequest) -> Response:
    loaded = resources.cache.get(reference)
    model = loaded.model
    if dataset := body.dataset:
        encoding, table = loaded.encoding, resources.store.datasets.load(dataset.id)
        return json_response(evaluating.evaluate_table(model, encoding, table, dataset.targets))
    return json_response(
        evaluating.evaluate_arrays(model, body.matrix(), body.named_targets(), body.feature_names)
    )
