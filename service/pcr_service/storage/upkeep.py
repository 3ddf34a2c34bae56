"""The thread that looks after the store between requests."""

import logging
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

from pcr_service.errors import StoreError
from pcr_service.storage.claims import Claims
from pcr_service.storage.opening import Store
from pcr_service.storage.references import References

_SURVEY_SECONDS = 5.0
_RETRY_SECONDS = 1.0
_SWEEP_SECONDS = 300.0

_log = logging.getLogger(__name__)


@contextmanager
def upkeep(store: Store, references: References) -> Iterator[None]:
    """Its reads are also what first reaches a bucket, and shows an idle replica's outage."""
    stopping = threading.Event()
    threading.Thread(target=_run, args=(store, references, stopping), daemon=True).start()
    try:
        yield
    finally:
        stopping.set()
        references.close()


def sweep(store: Store) -> None:
    """Remove what crashes and outages have left. A file that no claim names is never touched."""
    claims = Claims(store.blobs)
    for claim in claims.abandoned():
        for shelf in (store.models, store.datasets):
            if not shelf.has(claim.item_id):
                shelf.remove(claim.item_id)
        claims.release(claim)
    store.blobs.sweep()


def _run(store: Store, references: References, stopping: threading.Event) -> None:
    next_sweep = pause = 0.0
    while not stopping.wait(pause):
        pause = _SURVEY_SECONDS
        try:
            references.survey()
            if time.monotonic() > next_sweep:
                next_sweep = time.monotonic() + _SWEEP_SECONDS
                sweep(store)
        except StoreError:  # counted and logged where it arose
            pause = _RETRY_SECONDS
        except Exception:  # noqa: BLE001 - the thread must outlive any one fault
            _log.exception("The store's upkeep failed, and will be tried again.")
