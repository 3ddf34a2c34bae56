"""Tells the operator about the store's faults. Callers get a 503 that names no path or host."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager

from pcr_service.errors import StoreError

_log = logging.getLogger(__name__)


@contextmanager
def reported(operation: str) -> Iterator[None]:
    try:
        yield
    except StoreError as error:
        if error.__cause__:
            _log.warning("The store failed to %s: %s", operation, error.__cause__)
        raise
