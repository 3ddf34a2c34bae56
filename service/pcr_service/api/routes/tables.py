"""POST /models/{id}/predict-table: a file in, and a file out."""

import re
from typing import Annotated, Any

from anyio import to_thread
from fastapi import APIRouter, Query, Request, Response

from pcr_service.api.bodies import FILE_BODY, read_body
from pcr_service.api.resources import Resources, resources_of
from pcr_service.api.routes.models import ModelIdInPath
from pcr_service.api.schemas.predict import PredictTableQuery
from pcr_service.tables.reading import read_table
from pcr_service.tables.samples import needs_of
from pcr_service.tables.writing import OutputFormat, write_table
from pcr_service.use_cases import predicting

_CSV = "text/csv"
_FORMATS: dict[str, OutputFormat] = {
    _CSV: "csv",
    "application/vnd.apache.parquet": "parquet",
    "application/vnd.apache.arrow.file": "arrow_file",
    "application/vnd.apache.arrow.stream": "arrow_stream",
}
_QUALITY = re.compile(r";\s*q=([01](?:\.\d*)?)")

_BINARY = {"type": "string", "format": "binary"}
_ANSWER: dict[str, Any] = {
    "description": "One row for each sample: its label, its predictions, and what else was asked.",
    "content": {
        media_type: {"schema": {"type": "string"} if media_type == _CSV else _BINARY}
        for media_type in _FORMATS
    },
}

router = APIRouter(tags=["regression"])


@router.post(
    "/models/{model_id}/predict-table",
    response_class=Response,
    responses={200: _ANSWER},
    openapi_extra=FILE_BODY,
)
async def predict_table(
    model_id: ModelIdInPath, query: Annotated[PredictTableQuery, Query()], request: Request
) -> Response:
    """Predict a file's rows, and store nothing. The answer is CSV, or as `Accept` asks."""
    resources, data = resources_of(request), await read_body(request)
    media_type = _preferred(request.headers.get("accept", ""))
    content = await to_thread.run_sync(
        _predict, resources, model_id, data, query, media_type, limiter=resources.table_slots
    )
    return Response(content, media_type=media_type, headers={"Vary": "Accept"})


def _predict(
    resources: Resources, model_id: str, data: bytes, query: PredictTableQuery, media_type: str
) -> bytes:
    loaded = resources.cache.get(model_id)
    model, encoding = loaded.model, loaded.encoding
    table, _ = read_table(data, query, resources.table_limits, needs_of(model, encoding))
    prediction = predicting.predict_table(
        model, encoding, table, level=query.interval, include=query.include
    )
    return write_table(list(predicting.as_columns(prediction, model)), _FORMATS[media_type])


def _preferred(accept: str) -> str:
    """CSV if none of ours is named: many clients ask for JSON out of habit."""
    qualities = {}
    for item in accept.lower().split(","):
        media_type, given = item.partition(";")[0].strip(), _QUALITY.search(item)
        if media_type in _FORMATS and (quality := float(given[1]) if given else 1):
            qualities[media_type] = quality
    return max(qualities, key=qualities.__getitem__, default=_CSV)
