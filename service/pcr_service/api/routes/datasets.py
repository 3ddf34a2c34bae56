"""The stored datasets."""

from typing import Annotated

from anyio import to_thread
from fastapi import APIRouter, Path, Query, Request, Response

from pcr_service.api.bodies import FILE_BODY, json_response, read_body
from pcr_service.api.resources import Resources, resources_of
from pcr_service.api.schemas.stored import PageQuery
from pcr_service.records.datasets import DatasetPage, DatasetSummary
from pcr_service.tables.options import ReadOptions
from pcr_service.use_cases import catalog, uploading

DatasetIdInPath = Annotated[str, Path(description="The id that the upload gave.")]

router = APIRouter(prefix="/datasets", tags=["datasets"])


@router.post("", status_code=201, response_model=DatasetSummary, openapi_extra=FILE_BODY)
async def upload_dataset(options: Annotated[ReadOptions, Query()], request: Request) -> Response:
    """Store a table from a file, whatever its content type. The answer shows how it was read."""
    resources, data = resources_of(request), await read_body(request)
    return await to_thread.run_sync(
        _upload, resources, data, options, limiter=resources.table_slots
    )


@router.get("", response_model=DatasetPage)
def list_datasets(query: Annotated[PageQuery, Query()], request: Request) -> Response:
    """List the stored datasets, newest first."""
    store = resources_of(request).store.datasets
    return json_response(catalog.list_datasets(store, limit=query.limit, before=query.cursor))


@router.get("/{dataset_id}", response_model=DatasetSummary)
def get_dataset(dataset_id: DatasetIdInPath, request: Request) -> Response:
    """Get the summary that the upload gave."""
    return json_response(resources_of(request).store.datasets.summary(dataset_id))


@router.delete("/{dataset_id}", status_code=204)
def delete_dataset(dataset_id: DatasetIdInPath, request: Request) -> Response:
    """Delete a dataset, even a damaged one. Models that were fitted on it keep working."""
    resources_of(request).store.datasets.delete(dataset_id)
    return Response(status_code=204)


def _upload(resources: Resources, data: bytes, options: ReadOptions) -> Response:
    store, limits = resources.store.datasets, resources.table_limits
    return json_response(uploading.store_dataset(store, data, options, limits), 201)
