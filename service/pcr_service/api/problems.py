"""The one mapping from errors to HTTP statuses. Every error is an RFC 9457 problem document."""

from collections.abc import Mapping
from http import HTTPStatus

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from pydantic import BaseModel, Field
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from pcr_core import PcrError, UnknownFormatError
from pcr_service import errors
from pcr_service.api.validation import explain

MEDIA_TYPE = "application/problem+json"

# An error takes the status of its nearest class here.
_STATUSES: dict[type[Exception], int] = {
    errors.InvalidJsonError: 400,
    errors.UnauthorizedError: 401,
    errors.ForbiddenError: 403,
    errors.NotFoundError: 404,
    errors.ConflictError: 409,
    errors.BodyTooLargeError: 413,
    errors.TableTooLargeError: 413,
    errors.InvalidRequestError: 422,
    errors.TableError: 422,
    errors.RefusedError: 422,
    PcrError: 422,
    errors.DamagedError: 500,
    UnknownFormatError: 500,
    errors.UnavailableError: 503,
}
_HEADERS = {401: {"WWW-Authenticate": "Bearer"}, 503: {"Retry-After": "2"}}


class Problem(BaseModel):
    """An error, in the form of RFC 9457."""

    title: str = Field(description="The name of the HTTP status.")
    status: int = Field(description="The HTTP status.")
    code: str = Field(
        description="A stable name for the kind of error.", examples=["invalid_request"]
    )
    detail: str = Field(
        description="What was received, where, and what would be accepted. "
        "Rows and columns are counted from 0 in JSON, and from 1 in a file.",
        examples=["X, row 2, column 0: expected a 64-bit number, got true."],
    )
    field: str | None = Field(
        default=None,
        description="The request field at fault, if there is one, as in `X` or `cv.folds`.",
    )


def handle_errors(app: FastAPI) -> None:
    for error_class in _STATUSES:
        app.exception_handler(error_class)(_known_error)
    app.exception_handler(RequestValidationError)(_bad_parameter)
    app.exception_handler(HTTPException)(_no_route)
    app.exception_handler(ClientDisconnect)(_client_left)
    app.exception_handler(Exception)(_unexpected_error)


async def _known_error(_: Request, error: errors.ServiceError | PcrError) -> Response:
    status = next(_STATUSES[base] for base in type(error).__mro__ if base in _STATUSES)
    return _problem(status, error.code, str(error), field=error.field, headers=_HEADERS.get(status))


async def _bad_parameter(request: Request, error: RequestValidationError) -> Response:
    # FastAPI starts each location with "query", a step that `explain` does not find and skips.
    return await _known_error(request, explain(error.errors(), dict(request.query_params)))


async def _no_route(request: Request, error: HTTPException) -> Response:
    status = HTTPStatus(error.status_code)
    allowed = (error.headers or {}).get("Allow")
    way_out = f"It takes {allowed}." if allowed else "See /docs."
    detail = f"No route answers {request.method} {errors.quote(request.scope['path'])}. {way_out}"
    return _problem(status, status.name.lower(), detail, headers=error.headers)


async def _client_left(_: Request, __: ClientDisconnect) -> Response:
    """Nobody reads this answer. Giving it keeps a traceback out of the log."""
    return _problem(400, "incomplete_body", "The connection closed before the body ended.")


async def _unexpected_error(_: Request, __: Exception) -> Response:
    """Starlette raises the error again after this answer, and the server logs it."""
    return _problem(500, "internal_error", "The service failed. Its log has the cause.")


def _problem(
    status: int,
    code: str,
    detail: str,
    *,
    field: str | None = None,
    headers: Mapping[str, str] | None = None,
) -> Response:
    title = HTTPStatus(status).phrase
    problem = Problem(title=title, status=status, code=code, detail=detail, field=field)
    return Response(problem.model_dump_json(exclude_none=True), status, headers, MEDIA_TYPE)
