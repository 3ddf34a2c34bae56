"""Tell a caller how far a fit has come."""

import threading
from collections.abc import Callable
from typing import Literal

Stage = Literal["reading", "preparing", "cross_validating", "fitting", "scoring", "done"]
ProgressCallback = Callable[[float, Stage], object]

_LEAST_STEP = 0.002


class Progress:
    """A fraction that only rises, though nobody knows at first how often a search will widen.

    Each stage takes a share of what is left. The callback runs in any of the fit's threads, one at
    a time, and an exception from it stops the fit.
    """

    def __init__(self, callback: ProgressCallback | None = None) -> None:
        self._callback = callback
        self._lock = threading.Lock()
        self._stage: Stage = "preparing"
        self._fraction = self._reported = self._stage_end = self._per_unit = 0.0

    def begin(self, stage: Stage, share: float, units: int = 1) -> None:
        """Start a stage that ends once it has advanced by `units`."""
        if self._callback:
            self._stage, self._fraction = stage, 1.0 if stage == "done" else self._stage_end
            self._stage_end += share * (1 - self._stage_end)
            self._per_unit = (self._stage_end - self._fraction) / max(units, 1)
            self._reported = self._fraction
            self._callback(self._fraction, stage)

    def advance(self, units: int) -> None:
        if self._callback:
            with self._lock:
                self._fraction = min(self._fraction + units * self._per_unit, self._stage_end)
                if self._fraction - self._reported >= _LEAST_STEP:
                    self._reported = self._fraction
                    self._callback(self._fraction, self._stage)
