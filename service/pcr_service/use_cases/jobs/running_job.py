"""One job, in the worker that runs it: the fit, its reports to the store, and its ending."""

import logging
from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from functools import partial
from typing import TypeVar

import anyio
from anyio import to_thread

from pcr_core import PcrError
from pcr_core.progress import Stage
from pcr_service.errors import (
    InternalError,
    ServiceError,
    StoreError,
    StoreFullError,
    StoreUnavailableError,
    UnavailableError,
)
from pcr_service.records.ids import new_id
from pcr_service.records.jobs import Job, JobState, Outcome
from pcr_service.storage.jobs import JobStore
from pcr_service.use_cases.fitting import Fitter, QueuedFit, summarise
from pcr_service.use_cases.jobs.failures import outcome_of

Result = TypeVar("Result")

_REPORT_SECONDS = 0.5  # also how soon a cancellation through another worker is seen
_QUEUED_REPORT_SECONDS = 2
_STORE_PATIENCE_SECONDS = 60

_INTERNAL_ERROR = InternalError("The service failed. Its log has the cause.")
_SERVER_STOPPED = UnavailableError(
    "server_stopped", "The server was stopped before this job ended. Send it again."
)

_log = logging.getLogger(__name__)


class RunningJob:
    def __init__(
        self,
        fit: QueuedFit,
        fitter: Fitter,
        jobs: JobStore,
        lease: timedelta,
        key_name: str | None,
    ) -> None:
        self._fit, self._fitter, self._jobs = fit, fitter, jobs
        self._lease, self._key_name = lease, key_name
        self._fitting = anyio.CancelScope()
        now = datetime.now(UTC)
        self.job = Job(
            job_id=new_id(now), status="queued", progress=0, labels=fit.order.labels, created_at=now
        )
        self._progress: tuple[float, Stage] = 0.0, "preparing"
        self._renew_at = now

    async def report(self) -> None:
        """Write the job's state if it has changed, or if its lease needs renewing."""
        job, now = self._current(), datetime.now(UTC)
        if job != self.job or now >= self._renew_at:
            await to_thread.run_sync(self._write, job)
            self.job, self._renew_at = job, now + self._lease / 4

    def stop(self) -> None:
        """End the fit, if it is still under way. A model that is being stored is left to finish."""
        self._fitting.cancel()

    async def run(self) -> StoreError | None:
        """Returns the fault of the store that kept it from recording its end, if one did."""
        try:
            async with anyio.create_task_group() as group:
                group.start_soon(self._keep_reporting)
                try:
                    outcome = await self._fit_and_settle()
                except StoreError as fault:  # here, or the group would wrap it
                    return self._give_up(fault)
                finally:
                    group.cancel_scope.cancel()
            await _insist(partial(self._write, self._current().ended(outcome)))
        except Exception as error:  # noqa: BLE001  (it is logged)
            return self._give_up(error)
        return None

    def _give_up(self, error: Exception) -> StoreError | None:
        """Its lease now runs out, and readers judge by whether the model is there."""
        _log.error("Job %s could not record its end.", self.job.job_id, exc_info=error)
        return error if isinstance(error, StoreError) else None

    async def _fit_and_settle(self) -> Outcome:
        failure: ServiceError | PcrError = _SERVER_STOPPED  # a cancellation is settled already
        summary = None
        with self._fitting:
            try:
                fitted = await self._fitter.run(self._fit, self._note_progress)
                summary = await to_thread.run_sync(summarise, fitted, self.job.labels)
            except (ServiceError, PcrError) as error:
                failure = error
            except Exception:  # noqa: BLE001  (it is logged)
                _log.exception("Job %s failed.", self.job.job_id)
                failure = _INTERNAL_ERROR
        if summary:
            now = datetime.now(UTC)
            proposal = Outcome(status="succeeded", finished_at=now, model_id=summary.model_id)
        else:
            proposal = outcome_of(failure)
        outcome = await _insist(partial(self._jobs.settle, self.job.job_id, proposal))
        if summary and outcome == proposal:
            try:
                await _insist(partial(self._fitter.save, fitted, summary))
            except StoreFullError as error:
                return outcome_of(error)  # nothing was stored, and the last report will say so
        return outcome

    async def _keep_reporting(self) -> None:
        admitted = self._fit.ticket.admitted
        while True:
            if admitted.is_set():
                await anyio.sleep(_REPORT_SECONDS)
            else:
                with anyio.move_on_after(min(_QUEUED_REPORT_SECONDS, self._lease.seconds / 4)):
                    await admitted.wait()
            with suppress(UnavailableError):  # the fit goes on, and the lease outlasts a hiccup
                await self.report()
            with suppress(UnavailableError):
                if await to_thread.run_sync(self._jobs.outcome, self.job.job_id):
                    self.stop()

    def _note_progress(self, fraction: float, stage: Stage) -> None:
        if stage != "done":  # not until the model is stored
            self._progress = fraction, stage

    def _current(self) -> Job:
        if not self._fit.ticket.admitted.is_set():
            return self.job
        fraction, stage = self._progress
        started_at = self.job.started_at or datetime.now(UTC)
        return self.job.changed(
            status="running", progress=round(fraction, 3), stage=stage, started_at=started_at
        )

    def _write(self, job: Job) -> None:
        lease_ends_at = datetime.now(UTC) + self._lease
        self._jobs.report(JobState(job=job, lease_ends_at=lease_ends_at, key_name=self._key_name))


async def _insist(write: Callable[[], Result]) -> Result:
    """A short outage of the store should not cost a long fit its result. A full one stays full."""
    deadline = anyio.current_time() + _STORE_PATIENCE_SECONDS
    while anyio.current_time() < deadline:
        with suppress(StoreUnavailableError):
            return await to_thread.run_sync(write)
        await anyio.sleep(1)
    return await to_thread.run_sync(write)
