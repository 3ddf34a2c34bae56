"""The jobs of one server process: starting each at most once for a key, and stopping them."""

import asyncio
import hashlib
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from typing import Self
from weakref import WeakValueDictionary

from anyio import CancelScope, to_thread

from pcr_service.errors import ConflictError, RefusedError, StoreError, UnavailableError
from pcr_service.records.jobs import Job, KeyUse
from pcr_service.records.models import ModelSummary
from pcr_service.runtime import shutdown
from pcr_service.settings import Settings
from pcr_service.storage.opening import Store
from pcr_service.use_cases.fitting import Fitter, Order
from pcr_service.use_cases.jobs.board import JobBoard
from pcr_service.use_cases.jobs.failures import error_of
from pcr_service.use_cases.jobs.running_job import RunningJob

_POLL_SECONDS = 0.25
_SWEEP_SECONDS = 300
_GRACE_SECONDS = 2  # at shutdown, for short jobs to end, and again for the rest to say so


@dataclass(frozen=True)
class IdempotencyKey:
    text: str
    fingerprint: str
    """Of the request that came with it."""

    @property
    def name(self) -> str:
        """Safe in a path, whatever the caller sent."""
        return hashlib.sha256(self.text.encode()).hexdigest()

    def after(self, job: Job) -> Self:
        """A key is never reassigned, so the attempt that follows a lost one has its own."""
        return replace(self, text=f"{self.name}\n{job.job_id}")  # no header holds a line break


class JobRunner:
    def __init__(self, settings: Settings, store: Store, fitter: Fitter) -> None:
        self.board = JobBoard(store)
        self._store, self._fitter = store, fitter
        self._lease = timedelta(seconds=settings.job_lease_seconds)
        self._retention = timedelta(seconds=settings.job_retention_seconds)
        self._jobs: dict[str, RunningJob] = {}
        self._tasks: dict[str, asyncio.Task[StoreError | None]] = {}
        self._turns: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        """For the server's lifetime. On the way out, jobs that are left fail at once."""
        sweeper = asyncio.create_task(self._keep_sweeping())
        try:
            yield
        finally:
            sweeper.cancel()
            await self._wait_for_jobs()
            for job in self._jobs.values():
                job.stop()
            await self._wait_for_jobs()

    async def submit(self, order: Order, key: IdempotencyKey | None) -> Job:
        """Start a job, or find the one that this key has started."""
        async with self._turn(key):
            if earlier := await self._find(key):
                return earlier
            if shutdown.draining.is_set():
                raise UnavailableError("draining", "This server is stopping. Send the job again.")
            return await self._start(order, key)

    async def fit_once(self, order: Order, key: IdempotencyKey) -> ModelSummary:
        """Fit as a job, so that a retry finds it, whether it has ended or not."""
        while True:
            async with self._turn(key):
                earlier = await self._find(key)
                with CancelScope(shield=True):  # a client that leaves must not leave half a job
                    job = earlier or await self._start(order, key)
            job = await self._wait_for_end(job)
            if not (earlier and job.error and job.error.retryable):
                return await to_thread.run_sync(self._answer_of, job)
            key = key.after(job)

    async def cancel(self, job_id: str) -> Job:
        job = await to_thread.run_sync(self.board.cancel, job_id)
        if running := self._jobs.get(job_id):
            running.stop()
        return job

    def _turn(self, key: IdempotencyKey | None) -> asyncio.Lock:
        """Retries take turns, or each would ask the queue for a place that only one needs."""
        return self._turns.setdefault(key.name, asyncio.Lock()) if key else asyncio.Lock()

    def _answer_of(self, job: Job) -> ModelSummary:
        """Or else raise what `/fit` would have."""
        if job.model_id:
            return self._store.models.summary(job.model_id)
        if job.error:
            outcome = self._store.jobs.outcome(job.job_id)
            raise error_of(job.error, outcome.family if outcome else None)
        raise ConflictError(
            "job_cancelled",
            f"This fit ran as job {job.job_id}, which was cancelled. Use a new key.",
        )

    async def _find(self, key: IdempotencyKey | None) -> Job | None:
        if key and (use := await to_thread.run_sync(self._store.jobs.find_key, key.name)):
            return await self._follow(use, key)
        return None

    async def _follow(self, use: KeyUse, key: IdempotencyKey) -> Job:
        if use.fingerprint != key.fingerprint:
            raise RefusedError(
                "idempotency_key_reused",
                "This Idempotency-Key was first sent with another body, or to another route. "
                "Repeat that request exactly, or send a new key.",
            )
        return await to_thread.run_sync(self.board.get, use.job_id)

    async def _start(self, order: Order, key: IdempotencyKey | None) -> Job:
        jobs, fit = self._store.jobs, await self._fitter.enqueue(order)
        running = RunningJob(fit, self._fitter, jobs, self._lease, key.name if key else None)
        job_id = running.job.job_id
        try:
            await running.report()  # first, so that no key points to a missing job
            if key:
                ours = KeyUse(fingerprint=key.fingerprint, job_id=job_id)
                if (first := await to_thread.run_sync(jobs.use_key, key.name, ours)) != ours:
                    await to_thread.run_sync(jobs.remove, job_id)
                    return await self._follow(first, key)
            self._launch(running)
            return running.job
        finally:
            if job_id not in self._tasks:
                self._fitter.drop(fit)

    def _launch(self, running: RunningJob) -> None:
        job_id = running.job.job_id

        async def run() -> StoreError | None:
            try:
                return await running.run()
            finally:
                del self._jobs[job_id], self._tasks[job_id]

        self._jobs[job_id], self._tasks[job_id] = running, asyncio.create_task(run())

    async def _wait_for_end(self, job: Job) -> Job:
        while not job.finished_at:
            fault = None
            if task := self._tasks.get(job.job_id):
                fault = await asyncio.shield(task)
            else:
                await asyncio.sleep(_POLL_SECONDS)
            job = await to_thread.run_sync(self.board.get, job.job_id)
            if fault and not job.finished_at:
                raise fault
        return job

    async def _wait_for_jobs(self) -> None:
        if self._tasks:
            await asyncio.wait(self._tasks.values(), timeout=_GRACE_SECONDS)

    async def _keep_sweeping(self) -> None:
        while True:
            await asyncio.sleep(min(_SWEEP_SECONDS, self._retention.total_seconds()))
            cutoff = datetime.now(UTC) - self._retention
            with suppress(UnavailableError):
                await to_thread.run_sync(self.board.forget_ended_before, cutoff)
