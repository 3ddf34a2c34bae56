"""The protocol's routes. It has clients of its own, so they stay out of the OpenAPI document.

A model's name is its id or an alias. Its only version is its id.
"""

from collections.abc import Callable, Coroutine
from importlib.metadata import version
from typing import Any

from anyio import to_thread
from fastapi import APIRouter, Request, Response
from fastapi.responses import JSONResponse
from fastapi.routing import APIRoute

from pcr_service.api import dispatch, paths
from pcr_service.api.bodies import parse_by_size, read_body
from pcr_service.api.open_inference import tensors
from pcr_service.api.open_inference.messages import INPUT_NAME, InferRequest
from pcr_service.api.resources import resources_of
from pcr_service.api.routes.health import check_ready
from pcr_service.errors import VersionNotFoundError
from pcr_service.runtime.gathering import next_turn
from pcr_service.storage.cache import LoadedModel

_SERVER = "pcr-service"
_ROOT = paths.OPEN_INFERENCE
_MODEL = _ROOT + "/models/{name}"
_VERSION = _MODEL + "/versions/{version}"
INFER = f"{_MODEL}/infer"


class _PlainRoute(APIRoute):
    """For `async def endpoint(request: Request) -> Response`, which needs nothing done for it."""

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        return self.endpoint


router = APIRouter(include_in_schema=False, route_class=_PlainRoute)


@router.post(f"{_VERSION}/infer")
@router.post(INFER)
async def infer(request: Request) -> Response:
    json_length = request.headers.get(tensors.JSON_LENGTH_HEADER)
    text, binary = tensors.split_body(await read_body(request), json_length)
    body = await parse_by_size(request, text, InferRequest, numbers_at=("inputs", 0, "data"))
    loaded = await _model_in_path(request)
    model, (tensor,) = loaded.model, body.inputs
    head = {"model_name": request.path_params["name"], "model_version": loaded.model_id}
    if body.id is not None:
        head["id"] = body.id

    def answer() -> Response:
        outputs = tensors.choose_outputs(body, model.target_names)
        predictions = model.predict(tensors.read_input(tensor, binary))
        return tensors.write_outputs(head, outputs, predictions)

    if dispatch.is_cheap(model, tensor.shape[0]):
        await next_turn()
        return answer()
    return await to_thread.run_sync(answer, limiter=resources_of(request).predict_slots)


@router.get(_VERSION)
@router.get(_MODEL)
async def describe_model(request: Request) -> Response:
    loaded = await _model_in_path(request)
    width = len(loaded.model.feature_names)
    return JSONResponse(
        {
            "name": request.path_params["name"],
            "versions": [loaded.model_id],
            "platform": _SERVER,
            "inputs": [{"name": INPUT_NAME, "datatype": "FP64", "shape": [-1, width]}],
            "outputs": [
                {"name": name, "datatype": tensors.OUTPUT_DATATYPE, "shape": [-1]}
                for name in loaded.model.target_names
            ],
        }
    )


@router.get(f"{_VERSION}/ready")
@router.get(f"{_MODEL}/ready")
async def check_model_ready(request: Request) -> Response:
    await _model_in_path(request)
    return JSONResponse({"name": request.path_params["name"], "ready": True})


@router.get(_ROOT)
async def describe_server(_: Request) -> Response:
    release = await to_thread.run_sync(version, _SERVER)
    return JSONResponse({"name": _SERVER, "version": release, "extensions": ["binary_tensor_data"]})


@router.get(f"{_ROOT}/health/live")
async def check_server_live(_: Request) -> Response:
    return JSONResponse({"live": True})


@router.get(f"{_ROOT}/health/ready")
async def check_server_ready(request: Request) -> Response:
    await check_ready(request)
    # The protocol's text calls this field `live`, and KServe's own server calls it `ready`.
    return JSONResponse({"live": True, "ready": True})


async def _model_in_path(request: Request) -> LoadedModel:
    name, asked = request.path_params["name"], request.path_params.get("version")
    loaded = await dispatch.load_model(resources_of(request), name)
    if asked not in {None, loaded.model_id}:
        raise VersionNotFoundError(name, request.path_params["version"], loaded.model_id)
    return loaded
