"""Remembers which model each id or alias stands for, so that predicting need not ask the store.

Another worker may move an alias or delete a model, so what is remembered ages. A reference in
steady use is checked in the background before it is stale, and its requests never wait. One that
has been idle waits for its check, but only briefly: when the store fails or hangs, the last
answer stands.
"""

import threading
import time
from concurrent import futures
from contextlib import suppress
from dataclasses import dataclass

from cachetools import LRUCache

from pcr_service.errors import DamagedError, NotFoundError, StoreError
from pcr_service.records.ids import is_id
from pcr_service.storage.aliases import AliasStore

RECHECK_SECONDS = 0.5
STALE_SECONDS = 1.0
_PATIENCE_SECONDS = 0.3
_MOST_REMEMBERED = 100_000
_CHECKS_AT_ONCE = 32


@dataclass(slots=True)
class _Answer:
    model_id: str | None  # None once it is gone, so that a slow, older read cannot bring it back
    read_at: float
    tried_at: float  # later than `read_at` if checks have failed since
    check: futures.Future[None] | None = None
    wait_until: float = 0.0


class References:
    def __init__(self, aliases: AliasStore) -> None:
        self._aliases = aliases
        self._lock = threading.Lock()  # never held while the store is read
        self._answers: LRUCache[str, _Answer] = LRUCache(_MOST_REMEMBERED)
        self._checkers = futures.ThreadPoolExecutor(_CHECKS_AT_ONCE, "check-reference")

    def peek(self, reference: str) -> str | None:
        """The model's id, if there is nothing to wait for. Safe on the event loop."""
        now = time.monotonic()
        with self._lock:
            answer = self._answers.get(reference)
            if answer is None or answer.model_id is None:
                return None
            age = now - answer.tried_at
            if age > RECHECK_SECONDS and answer.check is None:
                answer.check = self._checkers.submit(self._check, reference, answer)
                answer.wait_until = now + _PATIENCE_SECONDS
            return answer.model_id if age < STALE_SECONDS or now > answer.wait_until else None

    def last_known(self, reference: str) -> str | None:
        with self._lock:
            answer = self._answers.get(reference)
            return answer.model_id if answer else None

    def resolve(self, reference: str) -> str:
        if model_id := self.peek(reference):
            return model_id
        with self._lock:
            answer = self._answers.get(reference)
        if answer and (check := answer.check):
            futures.wait([check], answer.wait_until - time.monotonic())
        return self.last_known(reference) or self.look_up(reference)

    def look_up(self, reference: str) -> str:
        """Ask the store, whatever is remembered."""
        started = time.monotonic()
        try:
            model_id = self._aliases.resolve(reference)
        except (NotFoundError, DamagedError):
            if self.last_known(reference):
                self._record(reference, None, started)
            raise
        self._record(reference, model_id, started)
        self._record(model_id, model_id, started)
        return model_id

    def note(self, reference: str, model_id: str | None) -> None:
        """Take in a change that this process has just made."""
        self._record(reference, model_id, time.monotonic())

    def survey(self) -> None:
        """Read every alias, so that an outage finds even the idle ones known and recent."""
        started = time.monotonic()
        found = {alias.name: alias.model_id for alias in self._aliases.all().aliases}
        with self._lock:
            remembered = list(self._answers)
        for name in {*found, *(name for name in remembered if not is_id(name))}:
            # A listing can miss a file that is being replaced, so it proves no absence.
            if name in found:
                self._record(name, found[name], started)
            elif self.last_known(name):
                with suppress(NotFoundError, DamagedError):
                    self.look_up(name)

    def close(self) -> None:
        self._checkers.shutdown(wait=False, cancel_futures=True)

    def _check(self, reference: str, answer: _Answer) -> None:
        with suppress(NotFoundError, DamagedError, StoreError):
            self.look_up(reference)
        with self._lock:  # this matters only if the store failed: any verdict replaced `answer`
            answer.tried_at, answer.check = time.monotonic(), None

    def _record(self, reference: str, model_id: str | None, read_at: float) -> None:
        with self._lock:
            latest = self._answers.get(reference)
            if latest is None or latest.read_at <= read_at:
                self._answers[reference] = _Answer(model_id, read_at, tried_at=read_at)
