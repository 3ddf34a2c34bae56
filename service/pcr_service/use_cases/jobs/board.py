"""What any worker can do about any job, from the store alone. Every method blocks.

A job ends with the first outcome that is proposed: by its worker, by a cancellation, or by a
reader who finds its lease run out. A worker stores the model only after its proposal has won. So
a cancelled job has no model, and no model is stored that its job does not point to. If there
is no room for the model, the worker's last report says so, and an ended report is final.
"""

from contextlib import suppress
from datetime import UTC, datetime

from pcr_service.errors import DamagedError, NotFoundError
from pcr_service.records.ids import new_id
from pcr_service.records.jobs import Job, JobFailure, JobPage, Outcome
from pcr_service.storage.listing import read_each
from pcr_service.storage.opening import Store
from pcr_service.use_cases.catalog import page_of

_WORKER_LOST = JobFailure(
    code="worker_lost",
    detail="The server that ran this job died, or could not reach the store. Send it again.",
    retryable=True,
)


class JobBoard:
    def __init__(self, store: Store) -> None:
        self._jobs = store.jobs
        self._models = store.models

    def get(self, job_id: str) -> Job:
        state = self._jobs.state(job_id)
        job, now = state.job, datetime.now(UTC)
        if job.finished_at:
            return job
        lost = Outcome(status="failed", finished_at=state.lease_ends_at, error=_WORKER_LOST)
        is_lost = state.lease_ends_at < now
        outcome = self._jobs.outcome(job_id)
        if outcome is None:
            if not is_lost:
                return job
            outcome = self._jobs.settle(job_id, lost)
        if outcome.model_id and not self._models.has(outcome.model_id):
            return job.ended(lost) if is_lost else job.changed(status="running", stage="storing")
        return job.ended(outcome)

    def page(self, *, limit: int, before: str | None) -> JobPage:
        jobs, damaged, next_cursor = page_of(self._jobs.ids(), self.get, limit, before)
        return JobPage(jobs=jobs, damaged=damaged, next_cursor=next_cursor)

    def cancel(self, job_id: str) -> Job:
        """The job as it then is. One that has ended, or is storing its model, stays as it was."""
        if not self.get(job_id).finished_at:
            self._jobs.settle(job_id, Outcome(status="cancelled", finished_at=datetime.now(UTC)))
        return self.get(job_id)

    def forget_ended_before(self, cutoff: datetime) -> None:
        """A damaged job does not say when it ended, so its age counts."""
        newest = new_id(cutoff)  # ids sort by time, so younger jobs need not be read
        old = [job_id for job_id in self._jobs.ids() if job_id < newest]
        jobs, damaged = read_each(self.get, old)
        for job in jobs:
            if job.finished_at and job.finished_at < cutoff:
                with suppress(NotFoundError, DamagedError):  # another worker may be quicker
                    self._jobs.forget(self._jobs.state(job.job_id))
        if damaged:
            self._jobs.forget_damaged(set(damaged))
