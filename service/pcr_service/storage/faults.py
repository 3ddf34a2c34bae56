"""Tells the operator about the store's faults. Callers get a 503 that names no path or host."""

import logging
import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Literal, get_args

from pcr_service.errors import StoreError
from pcr_service.runtime import metrics

Operation = Literal["read", "write", "delete"]

_log = logging.getLogger(__name__)

for _operation in get_args(Operation):  # a counter that is born at 1 shows no increase
    metrics.STORE_FAULTS.labels(_operation)


@contextmanager
def reported(operation: Operation) -> Iterator[None]:
    try:
        yield
    except StoreError as error:
        metrics.STORE_FAULTS.labels(operation).inc()
        if error.__cause__:  # obstore follows its first line with a dump of its own structures
            cause = str(error.__cause__).partition("\n")[0]
            # An alias is the one key that users name, and names stay out of the log.
            cause = re.sub(r"aliases/[^\s'\"]+", "aliases/*", cause)
            _log.warning("The store failed to %s: %s", operation, cause)
        raise
