"""Finishes FastAPI's OpenAPI document, so that the code generated from it is pleasant to call.

Generators invent a name, such as `JobStageType0`, for every union, enumeration or map that has
none. Those are therefore named where they are declared, with `TypeAliasType`.
"""

from collections.abc import Iterator
from copy import deepcopy
from typing import Any

from pcr_service.api import paths, problems

Json = dict[str, Any]

_PROBLEM_CONTENT = {problems.MEDIA_TYPE: {"schema": {"$ref": "#/components/schemas/Problem"}}}
PROBLEM_RESPONSES: dict[int | str, Json] = {
    "4XX": {"description": "The request was refused.", "content": _PROBLEM_CONTENT},
    "5XX": {
        "description": "The service failed, or cannot take the request now.",
        "content": _PROBLEM_CONTENT,
        "headers": {
            "Retry-After": {
                "description": "With 503: the seconds to wait before sending the request again.",
                "schema": {"type": "integer"},
            }
        },
    },
}
_BEARER = {
    "type": "http",
    "scheme": "bearer",
    "description": "One of PCR_API_KEYS. A service that has none needs no key.",
}
_NULL = {"type": "null"}


def for_clients(draft: Json) -> Json:
    document = deepcopy(draft)  # FastAPI keeps its draft
    components = document["components"]
    components["securitySchemes"] = {"bearer": _BEARER}
    # FastAPI collects a schema only where it can also declare it as application/json.
    components["schemas"]["Problem"] = problems.Problem.model_json_schema()
    for schema in components["schemas"].values():
        _tidy(schema)
    for path, operations in document["paths"].items():
        for operation in operations.values():
            operation["security"] = [{"bearer": []}] if paths.needs_key(path) else []
            for parameter in operation.get("parameters", []):
                _drop_null(parameter["schema"])
                _tidy(parameter["schema"])
    return document


def _tidy(schema: Json) -> None:
    schema.pop("title", None)  # it only repeats a name, and generators would name classes by it
    if schema.get("type") == "number":
        schema["format"] = "double"  # or a Go client rounds every number to 32 bits
    for name, field in schema.get("properties", {}).items():
        if name not in schema.get("required", []):
            _drop_null(field)
    for part in _parts(schema):
        _tidy(part)


def _drop_null(optional: Json) -> None:
    """One way to say nothing is enough: requests may leave the field out, and answers do."""
    if _NULL in optional.get("anyOf", []):
        (value,) = (choice for choice in optional["anyOf"] if choice != _NULL)
        # A Java client sends an unset list as [] unless it may be null, and `"X": []` is refused.
        if value.get("type") != "array":
            del optional["anyOf"]
            optional.pop("default", None)
            optional.update(value | optional)


def _parts(schema: Json) -> Iterator[Json]:
    yield from schema.get("properties", {}).values()
    yield from schema.get("anyOf", [])
    for keyword in ("items", "additionalProperties"):
        if isinstance(part := schema.get(keyword), dict):
            yield part
