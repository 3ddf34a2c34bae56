"""POST /simple-nsca, and its request."""

from typing import Annotated, Any

from anyio import to_thread
from fastapi import APIRouter, Request, Response
from pydantic import BaseModel, ConfigDict, Field

import pcr_core
from pcr_core.nsca.contingency import MOST_CELLS
from pcr_service.api.bodies import JsonBodyRoute, json_response
from pcr_service.api.resources import resources_of
from pcr_service.api.schemas.arrays import Matrix

_Labels = Annotated[list[str], Field(fail_fast=True)]

_EXAMPLE: dict[str, Any] = {
    "counts": [[68, 119, 26, 7], [20, 84, 17, 94], [15, 54, 14, 10], [5, 29, 14, 16]],
    "row_labels": ["brown", "blue", "hazel", "green"],
    "column_labels": ["black", "brown", "red", "blond"],
}

router = APIRouter(tags=["contingency tables"], route_class=JsonBodyRoute)


class SimpleNscaRequest(BaseModel):
    """A contingency table. Its rows are the response, and its columns the predictor."""

    model_config = ConfigDict(extra="forbid", json_schema_extra={"examples": [_EXAMPLE]})

    counts: Matrix = Field(
        description=f"At least 2 rows and 2 columns, and at most {MOST_CELLS:,} cells. "
        "No count may be negative, and no row or column all zeros."
    )
    row_labels: _Labels | None = Field(
        default=None, description="A distinct label for each row. By default `r1`, `r2`, …"
    )
    column_labels: _Labels | None = Field(
        default=None, description="A distinct label for each column. By default `c1`, `c2`, …"
    )


@router.post("/simple-nsca", response_model=pcr_core.SimpleNsca)
async def simple_nsca(body: SimpleNscaRequest, request: Request) -> Response:
    """Find simple contrasts that show how a table's columns predict its rows. Nothing is stored."""
    return await to_thread.run_sync(_analyse, body, limiter=resources_of(request).analysis_slots)


def _analyse(body: SimpleNscaRequest) -> Response:
    return json_response(
        pcr_core.simple_nsca(
            body.counts, row_labels=body.row_labels, column_labels=body.column_labels
        )
    )
