"""What the service itself refuses or fails at. HTTP statuses are given in `api.problems`."""

from typing import ClassVar

from pcr_core.errors import quote


class ServiceError(Exception):
    """Like `pcr_core.PcrError`: a stable `code`, a message, and the `field` at fault, if any."""

    code: str

    def __init__(self, message: str, *, field: str | None = None) -> None:
        super().__init__(message)
        self.field = field

    def __reduce__(self) -> tuple[object, ...]:
        """Pickle would call the class with the message, which is not what most of them take."""
        return Exception.__new__, (type(self), *self.args), vars(self)


class InvalidJsonError(ServiceError):
    code = "invalid_json"


class InvalidEncodingError(ServiceError):
    code = "invalid_encoding"


class UnknownEncodingError(ServiceError):
    code = "unknown_encoding"


class InvalidRequestError(ServiceError):
    code = "invalid_request"


class BodyTooLargeError(ServiceError):
    code = "body_too_large"


class TableTooLargeError(ServiceError):
    code = "table_too_large"


class BodyTimeoutError(ServiceError):
    code = "body_timeout"


class CodedError(ServiceError):
    """A family of errors that share a status, each raised with its own code."""

    def __init__(self, code: str, message: str, *, field: str | None = None) -> None:
        super().__init__(message, field=field)
        self.code = code


class UnauthorizedError(CodedError):
    """The caller has shown no valid key."""


class ForbiddenError(CodedError):
    """No key would help."""


class TableError(CodedError):
    """A file cannot be read as a table, or a table cannot be used as it was asked to be."""


class RefusedError(CodedError):
    """The request is well formed, but cannot be met as the service is set up."""


class ConflictError(CodedError):
    """The request is at odds with what is stored."""


class UnavailableError(CodedError):
    """The same request may succeed in a few seconds."""


class StoreError(UnavailableError):
    """The store is at fault. The cause is for the log, since it names paths and hosts."""


class StoreUnavailableError(StoreError):
    def __init__(self) -> None:
        super().__init__(
            "store_unavailable",
            "The store cannot be reached. Try again soon; the service's log has the cause.",
        )


class StoreFullError(StoreError):
    def __init__(self) -> None:
        super().__init__(
            "store_full",
            "The store has no room for this. Delete models or datasets, or give it more space.",
        )


class NotFoundError(ServiceError):
    """The request names something that is not stored."""


class UnknownIdError(NotFoundError):
    noun: ClassVar[str]

    def __init__(self, item_id: str) -> None:
        super().__init__(
            f"There is no {self.noun} {quote(item_id)}. GET /{self.noun}s lists the stored ones.",
            field=f"{self.noun}_id",
        )


class ModelNotFoundError(UnknownIdError):
    code, noun = "model_not_found", "model"


class DatasetNotFoundError(UnknownIdError):
    code, noun = "dataset_not_found", "dataset"


class JobNotFoundError(UnknownIdError):
    code, noun = "job_not_found", "job"


class AliasNotFoundError(NotFoundError):
    code = "alias_not_found"

    def __init__(self, name: str) -> None:
        super().__init__(f"There is no alias {quote(name)}. GET /aliases lists them.", field="name")


class VersionNotFoundError(NotFoundError):
    code = "version_not_found"

    def __init__(self, name: str, version: str, model_id: str) -> None:
        super().__init__(
            f"Model {quote(name)} has no version {quote(version)}. "
            f"Leave the version out, or give the model's id, {model_id}."
        )


class DamagedError(ServiceError):
    noun: ClassVar[str]
    remedy: ClassVar[str] = "delete it and make it again"

    def __init__(self, item_id: str, cause: str) -> None:
        super().__init__(
            f"{self.noun.capitalize()} {item_id} cannot be read: {cause}. "
            f"Restore it from a backup, or {self.remedy}."
        )


class ModelDamagedError(DamagedError):
    code, noun = "model_damaged", "model"


class DatasetDamagedError(DamagedError):
    code, noun = "dataset_damaged", "dataset"


class AliasDamagedError(DamagedError):
    code, noun = "alias_damaged", "alias"


class JobDamagedError(DamagedError):
    code, noun = "job_damaged", "job"
    remedy = "send the fit again with a new Idempotency-Key, if it had one"


class InternalError(ServiceError):
    """A job failed unexpectedly, and has logged the cause."""

    code = "internal_error"


class ProcessError(Exception):
    """Another process failed unexpectedly. The message has only a type and frames, for the log."""


class ConfigurationError(Exception):
    """The service cannot start as it is set up. The message is for the operator."""
