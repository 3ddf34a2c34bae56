"""The one mapping from errors to HTTP statuses.

Every error is an RFC 9457 problem document, except where the Open Inference Protocol sets the form.
"""

import logging
from http import HTTPStatus

from fastapi import Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from fastapi.routing import iter_route_contexts
from pydantic import BaseModel, Field
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect
from starlette.routing import Route
from starlette.types import Scope

from pcr_core import PcrError, UnknownFormatError
from pcr_core.errors import quote
from pcr_service import errors
from pcr_service.api import paths
from pcr_service.api.validation import explain

MEDIA_TYPE = "application/problem+json"

# An error takes the status of its nearest class here.
_STATUSES: dict[type[Exception], int] = {
    errors.InvalidJsonError: 400,
    errors.InvalidEncodingError: 400,
    errors.UnauthorizedError: 401,
    errors.ForbiddenError: 403,
    errors.NotFoundError: 404,
    errors.BodyTimeoutError: 408,
    errors.ConflictError: 409,
    errors.BodyTooLargeError: 413,
    errors.TableTooLargeError: 413,
    errors.UnknownEncodingError: 415,
    errors.InvalidRequestError: 422,
    errors.TableError: 422,
    errors.RefusedError: 422,
    PcrError: 422,
    errors.ServiceError: 500,
    UnknownFormatError: 500,
    errors.UnavailableError: 503,
}
_HEADERS = {401: {"WWW-Authenticate": "Bearer"}, 503: {"Retry-After": "2"}}

_log = logging.getLogger(__name__)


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


def answer(error: Exception, scope: Scope) -> tuple[Problem, Response]:
    """Every error becomes a response here, whether a guard, the router or a route raised it."""
    if isinstance(error, HTTPException) and error.headers and "Allow" in error.headers:
        error.headers = {"Allow": _allowed_methods(scope) or error.headers["Allow"]}
    problem = _explain(error, scope)
    headers = error.headers if isinstance(error, HTTPException) else _HEADERS.get(problem.status)
    if paths.is_open_inference(paths.route_path(scope)):
        return problem, JSONResponse({"error": problem.detail}, problem.status, headers)
    content = problem.model_dump_json(exclude_none=True)
    return problem, Response(content, problem.status, headers, MEDIA_TYPE)


def _explain(error: Exception, scope: Scope) -> Problem:
    match error:
        case errors.ServiceError() | PcrError():
            statuses = (_STATUSES[base] for base in type(error).__mro__ if base in _STATUSES)
            return _problem(next(statuses), error.code, str(error), error.field)
        case RequestValidationError():
            # FastAPI starts each location with "query", which `explain` does not find and skips.
            return _explain(explain(error.errors(), dict(Request(scope).query_params)), scope)
        case HTTPException():
            return _no_route(error, scope)
        case ClientDisconnect():  # nobody reads this answer, but it is counted and logged
            return _problem(400, "incomplete_body", "The connection closed before the body ended.")
        case _:
            _log.error("A request failed", exc_info=error)
            detail = "The service failed. Its log has the cause, under this answer's X-Request-ID."
            return _problem(500, "internal_error", detail)


def _no_route(error: HTTPException, scope: Scope) -> Problem:
    status = HTTPStatus(error.status_code)
    allowed = (error.headers or {}).get("Allow")
    way_out = f"It takes {allowed}." if allowed else "See /docs."
    detail = f"No route answers {scope['method']} {quote(scope['path'])}. {way_out}"
    return _problem(status, status.name.lower(), detail)


def _allowed_methods(scope: Scope) -> str:
    """Of every route at this path. The router names only those of the first."""
    routes = (context.original_route for context in iter_route_contexts(scope["app"].routes))
    methods = {
        method
        for route in routes
        if isinstance(route, Route) and route.path_regex.match(paths.route_path(scope))
        for method in route.methods or ()
    }
    return ", ".join(sorted(methods | {"HEAD"} if "GET" in methods else methods))


def _problem(status: int, code: str, detail: str, field: str | None = None) -> Problem:
    title = HTTPStatus(status).phrase
    return Problem(title=title, status=status, code=code, detail=detail, field=field)
