"""What is kept about a job. `Job` is sent to clients as it is."""

from datetime import datetime
from typing import Literal, Self

from pydantic import Field
from typing_extensions import TypeAliasType

from pcr_core.progress import Stage
from pcr_service.records.base import DamagedIds, NextCursor, Record
from pcr_service.records.models import Labels

Ending = Literal["succeeded", "failed", "cancelled"]
JobStatus = TypeAliasType("JobStatus", Literal["queued", "running", Ending])
JobStage = TypeAliasType("JobStage", Literal[Stage, "storing"])


class JobFailure(Record):
    """Why a job failed, as `/fit` would have put it."""

    code: str = Field(description="A stable name for the kind of error.")
    detail: str = Field(description="What went wrong, and what to do about it.")
    field: str | None = Field(default=None, description="The request field at fault, if any.")
    retryable: bool = Field(description="Whether the same request may succeed if sent again.")


class Outcome(Record):
    status: Ending
    finished_at: datetime
    model_id: str | None = None
    error: JobFailure | None = None
    family: str | None = None
    """That of the error, unless it is retryable or a plain refusal. Clients do not see it."""


class Job(Record):
    """A fit that runs apart from the request that asked for it."""

    job_id: str = Field(description="The job's id.", examples=["064135a1c2d3e49f3b7a60c4d81e25f7"])
    status: JobStatus = Field(description="`running` once it has a slot. The last three are final.")
    progress: float = Field(description="The share of the work that is done, from 0 to 1.")
    stage: JobStage | None = Field(
        default=None, description="What it is doing, or was when it stopped. Null while queued."
    )
    model_id: str | None = Field(default=None, description="The model, once it has succeeded.")
    error: JobFailure | None = Field(default=None, description="The cause, once it has failed.")
    labels: Labels = Field(description="The tags that were sent with the fit.")
    created_at: datetime = Field(description="When it was accepted, in UTC.")
    started_at: datetime | None = Field(default=None, description="When it got a slot.")
    finished_at: datetime | None = Field(default=None, description="When it ended.")

    def changed(self, **fields: object) -> Self:
        return self.model_copy(update=fields)

    def ended(self, outcome: Outcome) -> Self:
        job = self.changed(**{name: value for name, value in outcome if name != "family"})
        return job.changed(progress=1.0, stage="done") if outcome.model_id else job


class JobState(Record):
    """A job as the worker that runs it last reported."""

    job: Job
    lease_ends_at: datetime
    """If the job has not ended by then, its worker is taken for dead."""
    key_name: str | None = None
    """That of the idempotency key that points to it."""


class KeyUse(Record):
    """The first use of an idempotency key."""

    fingerprint: str
    job_id: str


class JobPage(Record):
    """One page of the jobs, newest first."""

    jobs: list[Job] = Field(description="The jobs on this page.")
    damaged: DamagedIds
    next_cursor: NextCursor
