"""Stored jobs. This layout is a released format: add to it, but never change it.

    jobs/<id>.jsonl               its state and lease, rewritten only by the worker that runs it
    job-outcomes/<id>.jsonl       how it ends, written once by whoever is first
    idempotency/<sha256>.jsonl    the job that an idempotency key started, written once

A folder has no compare-and-swap, so each race is settled by a file that can only be created.
"""

import re
from collections.abc import Set
from typing import TypeVar

from pcr_service.errors import JobDamagedError, JobNotFoundError
from pcr_service.records.base import Record
from pcr_service.records.jobs import JobState, KeyUse, Outcome
from pcr_service.storage.shelf import Shelf
from pcr_service.storage.signing import as_damage

R = TypeVar("R", bound=Record)

_OUTCOME = "job-outcomes/{}.jsonl"
_KEY_USE = "idempotency/{}.jsonl"


class JobStore(Shelf):
    entry_file = "jobs/{}.jsonl"
    other_files = (_OUTCOME,)
    not_found = JobNotFoundError
    damaged = JobDamagedError

    def report(self, state: JobState) -> None:
        self._write_record(self.entry_file, state.job.job_id, state)

    def state(self, job_id: str) -> JobState:
        return self._read_record(JobState, self.entry_file, job_id)

    def outcome(self, job_id: str) -> Outcome | None:
        return self._find(Outcome, _OUTCOME, job_id)

    def settle(self, job_id: str, outcome: Outcome) -> Outcome:
        """Propose how a job ends, and get the first proposal that anyone made."""
        return self._first(_OUTCOME, job_id, outcome)

    def find_key(self, name: str) -> KeyUse | None:
        return self._find(KeyUse, _KEY_USE, name)

    def use_key(self, name: str, use: KeyUse) -> KeyUse:
        """Use an idempotency key, and get the first use that anyone made."""
        return self._first(_KEY_USE, name, use)

    def forget(self, state: JobState) -> None:
        """Its key goes first, so that none ever points to a missing job."""
        if name := state.key_name:
            key = _KEY_USE.format(name)
            if self._job_named_in(key) in {state.job.job_id, None}:
                self._blobs.delete(key)
        self.remove(state.job.job_id)

    def forget_damaged(self, job_ids: Set[str]) -> None:
        """These cannot name their keys, so every key is read."""
        for key in self._blobs.keys("idempotency"):
            if self._job_named_in(key) in job_ids:
                self._blobs.delete(key)
        for job_id in job_ids:
            self.remove(job_id)

    def _job_named_in(self, key: str) -> str | None:
        """Whoever signed it: that is enough to delete by."""
        found = re.search(rb'"job_id":"(\w+)"', self._blobs.get(key) or b"")
        return found[1].decode() if found else None

    def _first(self, file: str, name: str, record: R) -> R:
        key = file.format(name)
        signed = self._signer.sign(key, record.model_dump_json().encode())
        while not self._blobs.create(key, signed):
            if first := self._find(type(record), file, name):  # unless it has just expired
                return first
        return record

    def _find(self, record: type[R], file: str, name: str) -> R | None:
        key = file.format(name)
        if (signed := self._blobs.get(key)) is None:
            return None
        with as_damage(self.damaged, name):
            return record.model_validate_json(self._signer.verify(key, signed))
