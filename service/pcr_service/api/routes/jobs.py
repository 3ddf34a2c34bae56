"""Following and cancelling jobs. Any worker or replica answers for any job."""

from typing import Annotated

from fastapi import APIRouter, Path, Query, Request, Response

from pcr_service.api.bodies import json_response
from pcr_service.api.resources import resources_of
from pcr_service.api.schemas.stored import PageQuery
from pcr_service.records.jobs import Job, JobPage

JobIdInPath = Annotated[str, Path(description="The id that `POST /jobs` gave.")]

router = APIRouter(prefix="/jobs", tags=["jobs"])


@router.get("", response_model=JobPage)
def list_jobs(query: Annotated[PageQuery, Query()], request: Request) -> Response:
    """List the jobs that have not expired, newest first."""
    board = resources_of(request).jobs.board
    return json_response(board.page(limit=query.limit, before=query.cursor))


@router.get("/{job_id}", response_model=Job)
def get_job(job_id: JobIdInPath, request: Request) -> Response:
    """Get a job's status and progress, and in the end its model or its error."""
    return json_response(resources_of(request).jobs.board.get(job_id))


@router.delete("/{job_id}", response_model=Job)
async def cancel_job(job_id: JobIdInPath, request: Request) -> Response:
    """Cancel a job. One that has ended, or is storing its model, stays as it is: see `status`."""
    return json_response(await resources_of(request).jobs.cancel(job_id))
