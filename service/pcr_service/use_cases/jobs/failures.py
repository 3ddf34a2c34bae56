"""From an error to what a job keeps of it, and back, so that a key changes no answer of `/fit`."""

from datetime import UTC, datetime

from pcr_core import PcrError
from pcr_service import errors
from pcr_service.errors import RefusedError, ServiceError, UnavailableError
from pcr_service.records.jobs import JobFailure, Outcome

# An error's family sets its status. The names are stored, so never change one.
_FAMILIES: dict[str, type[ServiceError]] = {
    "forbidden": errors.ForbiddenError,
    "not_found": errors.NotFoundError,
    "conflict": errors.ConflictError,
    "too_large": errors.TableTooLargeError,
    "damaged": errors.DamagedError,
    "internal": errors.InternalError,
}


def outcome_of(error: ServiceError | PcrError) -> Outcome:
    retryable = isinstance(error, UnavailableError)
    failure = JobFailure(code=error.code, detail=str(error), field=error.field, retryable=retryable)
    family = next((name for name, kind in _FAMILIES.items() if isinstance(error, kind)), None)
    return Outcome(status="failed", finished_at=datetime.now(UTC), error=failure, family=family)


def error_of(failure: JobFailure, family: str | None) -> ServiceError:
    kind = UnavailableError if failure.retryable else _FAMILIES.get(family or "", RefusedError)
    error = kind.__new__(kind)  # some constructors would word the message anew
    ServiceError.__init__(error, failure.detail, field=failure.field)
    error.code = failure.code
    return error
