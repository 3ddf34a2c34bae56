"""The routes that take samples as JSON, or name a dataset: predict and evaluate."""

from anyio import to_thread
from fastapi import APIRouter, Request, Response

from pcr_core import Model
from pcr_service.api import dispatch
from pcr_service.api.bodies import JsonBodyRoute, json_response
from pcr_service.api.resources import Resources, resources_of
from pcr_service.api.routes.models import ModelIdInPath
from pcr_service.api.schemas.evaluate import EvaluateRequest
from pcr_service.api.schemas.predict import PredictRequest, PredictResponse, answer_of
from pcr_service.records.models import Evaluation
from pcr_service.runtime.gathering import next_turn
from pcr_service.storage.cache import LoadedModel
from pcr_service.use_cases import evaluating, predicting
from pcr_service.use_cases.predicting import Prediction

router = APIRouter(tags=["regression"], route_class=JsonBodyRoute)


@router.post("/predict", response_model=PredictResponse)
async def predict(body: PredictRequest, request: Request) -> Response:
    """Predict each of a stored model's targets for new rows."""
    resources = resources_of(request)
    loaded = await dispatch.load_model(resources, body.model_id)
    if _is_cheap(loaded.model, body):
        await next_turn()
        prediction = _predict(resources, loaded, body)
        await next_turn()
        return _answer(loaded, prediction)
    return await to_thread.run_sync(
        lambda: _answer(loaded, _predict(resources, loaded, body)),
        limiter=resources.table_slots if body.dataset else resources.predict_slots,
    )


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


def _predict(resources: Resources, loaded: LoadedModel, body: PredictRequest) -> Prediction:
    if dataset := body.dataset:
        table = resources.store.datasets.load(dataset.id)
        return predicting.predict_table(
            loaded.model, loaded.encoding, table, level=body.interval, include=body.include
        )
    return predicting.predict_arrays(
        loaded.model, body.matrix(), body.feature_names, level=body.interval, include=body.include
    )


def _answer(loaded: LoadedModel, prediction: Prediction) -> Response:
    return json_response(answer_of(prediction, loaded.model, loaded.model_id))


def _evaluate(resources: Resources, reference: str, body: EvaluateRequest) -> Response:
    loaded = resources.cache.get(reference)
    model = loaded.model
    if dataset := body.dataset:
        encoding, table = loaded.encoding, resources.store.datasets.load(dataset.id)
        return json_response(evaluating.evaluate_table(model, encoding, table, dataset.targets))
    return json_response(
        evaluating.evaluate_arrays(model, body.matrix(), body.named_targets(), body.feature_names)
    )
