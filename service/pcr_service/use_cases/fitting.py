"""Every fit's way: be checked and costed, wait for a slot, and run in a thread or a process."""

import threading
import time
from collections.abc import Awaitable, Callable
from concurrent.futures import CancelledError
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import partial

import anyio
from anyio import to_thread
from pydantic import ByteSize

from pcr_core import FitSpec
from pcr_core.progress import ProgressCallback, Stage
from pcr_service.errors import RefusedError
from pcr_service.records.ids import new_id
from pcr_service.records.models import ModelSummary
from pcr_service.runtime import metrics
from pcr_service.scheduling.budget import Budget
from pcr_service.scheduling.process import run_in_process
from pcr_service.scheduling.queue import Demand, FitQueue, Ticket
from pcr_service.settings import Settings
from pcr_service.storage.opening import Store, open_store
from pcr_service.use_cases.sources import Arrays, Fitted, Plan, Source

# Up to both of these, a fit is light: a process would cost it more than it spares the server.
_MOST_LIGHT_SECONDS = 1.0
_MOST_LIGHT_BYTES = 512 * 2**20

_PROCESS_BYTES = 32 * 2**20  # what a new process does not share with the others


@dataclass(frozen=True)
class Order:
    """What a caller asks for."""

    source: Source
    spec: FitSpec
    labels: dict[str, str]


@dataclass(frozen=True)
class QueuedFit:
    """A checked order with a place in the queue, which `Fitter.run` or `Fitter.drop` gives up."""

    order: Order
    ticket: Ticket
    plan: Plan | None
    """Only for a light fit that starts at once. A plan holds rows, so any other makes it again."""


class Fitter:
    def __init__(
        self, settings: Settings, store: Store, table_slots: anyio.CapacityLimiter
    ) -> None:
        self._budget = Budget.of(settings)
        self._settings = settings
        self._store = store
        self._table_slots = table_slots
        self._queue = FitQueue(
            self._budget,
            light_slots=settings.max_concurrent_fits,
            most_waiting=settings.max_queued_fits,
        )

    async def fit(self, order: Order) -> ModelSummary:
        """Once this returns, the model is in the store."""
        fitted = await self.run(await self.enqueue(order), lambda *_: None)
        summary = await to_thread.run_sync(summarise, fitted, order.labels)
        await to_thread.run_sync(self.save, fitted, summary)
        return summary

    async def enqueue(self, order: Order) -> QueuedFit:
        """Raise now for whatever can be known to be wrong without fitting."""
        source = order.source
        limiter = None if isinstance(source, Arrays) else self._table_slots
        plan = await to_thread.run_sync(self._plan, order, limiter=limiter)
        if self._is_light(plan):
            ticket = self._queue.join(Demand(False, plan.cost.bytes, source.nbytes))
            return QueuedFit(order, ticket, plan if ticket.admitted.is_set() else None)
        # The server keeps its copy of the source while the process works on another.
        needed = plan.cost.bytes + source.nbytes + _PROCESS_BYTES
        if needed > self._budget.bytes:
            raise self._too_large(order.spec, needed)
        return QueuedFit(order, self._queue.join(Demand(True, needed, source.nbytes)), None)

    def drop(self, fit: QueuedFit) -> None:
        self._queue.leave(fit.ticket)

    async def run(self, fit: QueuedFit, progress: ProgressCallback) -> Fitted:
        """Wait for a slot, and fit. `progress` is called from any thread. Cancelling stops it."""
        method, outcome = fit.order.spec.method.kind, "cancelled"
        try:
            await fit.ticket.admitted.wait()
            started = time.monotonic()
            fitted = await self._start(fit, progress)
            metrics.FIT_SECONDS.labels(method).observe(time.monotonic() - started)
            outcome = "succeeded"
            return fitted
        except Exception:
            outcome = "failed"
            raise
        finally:
            self.drop(fit)
            metrics.FITS.labels(method, outcome).inc()

    def save(self, fitted: Fitted, summary: ModelSummary) -> None:
        self._store.models.save(fitted.model, summary, fitted.table_facts)

    def _plan(self, order: Order) -> Plan:
        return order.source.plan(order.spec, self._store, self._settings)

    def _start(self, fit: QueuedFit, progress: ProgressCallback) -> Awaitable[Fitted]:
        if fit.ticket.demand.is_heavy:
            work = partial(_plan_and_run, fit.order, self._settings)
            return run_in_process(work, progress, threads=fit.ticket.threads)

        def run(report: ProgressCallback) -> Fitted:
            plan = fit.plan or self._plan(fit.order)
            return plan.run(report)

        return _run_in_thread(run, progress)

    def _is_light(self, plan: Plan) -> bool:
        # Light fits are not counted against the memory budget, so each must be a small part of it.
        most_bytes = min(_MOST_LIGHT_BYTES, self._budget.bytes // 4)
        is_small = plan.cost.seconds <= _MOST_LIGHT_SECONDS and plan.cost.bytes <= most_bytes
        return is_small and not plan.always_heavy

    def _too_large(self, spec: FitSpec, needed: int) -> RefusedError:
        fewer = "method.landmarks, or fewer rows" if spec.method.kind == "kernel" else "less data"
        return RefusedError(
            "fit_too_large",
            f"This fit may need {_show_bytes(needed)} of memory, and the limit is "
            f"{_show_bytes(self._budget.bytes)}. Ask for {fewer}, or raise PCR_FIT_MEMORY_BYTES.",
        )


def summarise(fitted: Fitted, labels: dict[str, str]) -> ModelSummary:
    now = datetime.now(UTC)
    return ModelSummary.of(
        fitted.model,
        model_id=new_id(now),
        created_at=now,
        labels=labels,
        dataset_id=fitted.dataset_id,
        table_notices=fitted.notices,
    )


def _show_bytes(count: int) -> str:
    return ByteSize(count).human_readable(separator=" ")


def _plan_and_run(order: Order, settings: Settings, progress: ProgressCallback) -> Fitted:
    """In the fit's process. It only reads the store, so killing it leaves nothing half written."""
    return order.source.plan(order.spec, open_store(settings), settings).run(progress)


async def _run_in_thread(
    run: Callable[[ProgressCallback], Fitted], progress: ProgressCallback
) -> Fitted:
    """A thread cannot be killed, so a cancelled fit stops at its next report."""
    abandoned = threading.Event()

    def report(fraction: float, stage: Stage) -> None:
        if abandoned.is_set():
            raise CancelledError
        progress(fraction, stage)

    try:
        return await to_thread.run_sync(run, report, abandon_on_cancel=True)
    finally:
        abandoned.set()
