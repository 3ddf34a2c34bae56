"""The one queue in which fits wait for their share of the budget. Use it on the event loop only.

Heavy fits start in order of arrival, so that a stream of small ones cannot starve a large one.
Light fits have a few slots of their own, and never wait behind a heavy one.
"""

from dataclasses import dataclass, field

import anyio

from pcr_service.errors import UnavailableError
from pcr_service.runtime import metrics
from pcr_service.scheduling.budget import Budget

_WAITING_SHARE = 0.25  # of the memory budget, and on top of it


@dataclass(frozen=True)
class Demand:
    is_heavy: bool
    running_bytes: int
    waiting_bytes: int


@dataclass(eq=False)
class Ticket:
    demand: Demand
    admitted: anyio.Event = field(default_factory=anyio.Event)
    threads: int = 1
    """How many threads a heavy fit may use, once it is admitted."""


class FitQueue:
    def __init__(self, budget: Budget, *, light_slots: int, most_waiting: int) -> None:
        self._budget = budget
        self._light_slots = light_slots
        self._most_waiting = most_waiting
        self._waiting: list[Ticket] = []
        self._running: list[Ticket] = []

    def join(self, demand: Demand) -> Ticket:
        """Take a place, which must be given up with `leave`."""
        ticket = Ticket(demand)
        self._waiting.append(ticket)
        self._admit()
        if not ticket.admitted.is_set() and (reason := self._overflow()):
            self.leave(ticket)
            raise UnavailableError("queue_full", f"The queue of fits is full: {reason}.")
        return ticket

    def leave(self, ticket: Ticket) -> None:
        (self._running if ticket.admitted.is_set() else self._waiting).remove(ticket)
        self._admit()

    def _overflow(self) -> str | None:
        if len(self._waiting) > self._most_waiting:
            return f"it has {self._most_waiting} places. Try again, or raise PCR_MAX_QUEUED_FITS"
        held = sum(ticket.demand.waiting_bytes for ticket in self._waiting)
        if len(self._waiting) > 1 and held > _WAITING_SHARE * self._budget.bytes:
            return (
                "those that wait hold too much data. Try again, fit on an uploaded dataset, "
                "or raise PCR_FIT_MEMORY_BYTES"
            )
        return None

    def _admit(self) -> None:
        for is_heavy in (False, True):
            waiting = [ticket for ticket in self._waiting if ticket.demand.is_heavy == is_heavy]
            running = [ticket for ticket in self._running if ticket.demand.is_heavy == is_heavy]
            # A fit's threads cannot change once it runs, so it shares with those in sight.
            threads = max(1, self._budget.cpus // max(1, len(waiting) + len(running)))
            for ticket in waiting:
                running.append(ticket)
                if not self._can_run_together(running, is_heavy):
                    break
                self._waiting.remove(ticket)
                self._running.append(ticket)
                ticket.threads = threads
                ticket.admitted.set()
        metrics.FITS_QUEUED.set(len(self._waiting))
        metrics.FITS_RUNNING.set(len(self._running))

    def _can_run_together(self, tickets: list[Ticket], are_heavy: bool) -> bool:
        if not are_heavy:
            return len(tickets) <= self._light_slots
        memory = sum(ticket.demand.running_bytes for ticket in tickets)
        return len(tickets) <= self._budget.cpus and memory <= self._budget.bytes
