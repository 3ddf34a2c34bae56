"""What the service itself refuses or fails at. HTTP statuses are given in `api.problems`."""

import json
from typing import ClassVar

_LONGEST_QUOTE = 60


class ServiceError(Exception):
    """Like `pcr_core.PcrError`: a stable `code`, a message, and the `field` at fault, if any."""

    code: ClassVar[str]

    def __init__(self, message: str, *, field: str | None = None) -> None:
        super().__init__(message)
        self.field = field


class InvalidJsonError(ServiceError):
    code = "invalid_json"


class InvalidRequestError(ServiceError):
    code = "invalid_request"


class BodyTooLargeError(ServiceError):
    code = "body_too_large"


class ModelNotFoundError(ServiceError):
    code = "model_not_found"

    def __init__(self, model_id: str) -> None:
        super().__init__(
            f"There is no model {quote(model_id)}. GET /models lists the stored ones.",
            field="model_id",
        )


class ModelDamagedError(ServiceError):
    code = "model_damaged"

    def __init__(self, model_id: str, cause: str) -> None:
        super().__init__(
            f"Model {model_id} cannot be read: {cause}. "
            "Restore it from a backup, or delete it and fit again."
        )


class ConfigurationError(Exception):
    """The service cannot start as it is set up. The message is for the operator."""


def quote(value: object) -> str:
    """Show a value from a request in a message, never at length."""
    if isinstance(value, list):
        return f"a list of length {len(value)}"
    if isinstance(value, dict):
        return "an object"
    return shorten(json.dumps(value, ensure_ascii=False))


def shorten(text: str, length: int = _LONGEST_QUOTE) -> str:
    """Cut out the middle of a long text: its ends tend to say what and where."""
    if len(text) <= length:
        return text
    return f"{text[: length // 2]}…{text[-length // 2 :]}"
