"""Turns pydantic's validation errors into one short message: where, what came, what is wanted."""

from collections.abc import Collection, Sequence

from pydantic_core import ErrorDetails

from pcr_core.errors import quote, shorten
from pcr_service.errors import InvalidRequestError

_MOST_FAULTS_SHOWN = 3

# Pydantic's own messages for these speak of Python's types.
_JSON_TYPES = {
    "dict_type": "an object",
    "model_type": "an object",
    "model_attributes_type": "an object",
    "list_type": "a list",
    "tuple_type": "a list",
    "float_type": "a 64-bit number",
}

_Path = list[str | int]


def explain(
    faults: Sequence[ErrorDetails], document: object, fields: Collection[str] = ()
) -> InvalidRequestError:
    """Describe the `faults` found in `document`, whose top level may hold the given `fields`."""
    shown = [(_path_in(document, fault), fault) for fault in faults[:_MOST_FAULTS_SHOWN]]
    sentences = [f"{_place(path)}: {_cause(fault, path, fields)}." for path, fault in shown]
    if len(faults) > len(shown):
        sentences.append(f"And {len(faults) - len(shown)} more.")
    return InvalidRequestError(" ".join(sentences), field=_field(shown[0][0]) or None)


def _path_in(document: object, fault: ErrorDetails) -> _Path:
    """The fault's location, less the steps that name a member of a union and not the input."""
    path: _Path = []
    has_just_entered = False
    for step in fault["loc"]:
        # A member's name can also be a key beside it, as in {"kind": "kernel", "kernel": "rbf"}.
        if has_just_entered and isinstance(document, dict) and document.get("kind") == step:
            has_just_entered = False
        elif (isinstance(document, dict) and step in document) or (
            isinstance(document, list) and isinstance(step, int)
        ):
            document = document[step]  # type: ignore[index]
            path.append(step)
            has_just_entered = True
    return [*path, fault["loc"][-1]] if fault["type"] == "missing" else path


def _field(path: _Path) -> str:
    return ".".join(shorten(step) for step in path if isinstance(step, str))


def _place(path: _Path) -> str:
    match path:
        case []:
            return "The request"
        case ["X" | "counts", row, column]:
            return f"{_field(path)}, row {row}, column {column}"
        case ["X" | "y" | "counts", row] | ["targets", _, row]:
            return f"{_field(path)}, row {row}"
        case _:
            items = (f"item {step}" for step in path if isinstance(step, int))
            return ", ".join([_field(path), *items])


def _cause(fault: ErrorDetails, path: _Path, fields: Collection[str]) -> str:
    received = quote(fault["input"])
    match fault["type"]:
        case "missing":
            return "this field is required"
        case "extra_forbidden" if fields and len(path) == 1:
            return f"unknown field; the fields are {', '.join(fields)}"
        case "extra_forbidden" if path[0] == "method":
            return f"unknown field; it has no meaning for the {fault['loc'][1]} method"
        case "extra_forbidden":
            return "unknown field; /docs lists those that are accepted here"
        case "value_error":
            return str(fault["ctx"]["error"]).rstrip(".")
        case "union_tag_invalid" | "union_tag_not_found":
            return _tag_cause(fault)
        case kind if kind in _JSON_TYPES:
            return f"expected {_JSON_TYPES[kind]}, got {received}"
        case "too_short" if not fault["input"]:
            return "it must not be empty"
        case _ if isinstance(fault["input"], dict):  # a rule about several fields
            return fault["msg"]
        case _:
            return f"{fault['msg'][0].lower()}{fault['msg'][1:]}, got {received}"


def _tag_cause(fault: ErrorDetails) -> str:
    context = fault["ctx"]
    tag_field = context["discriminator"].strip("'")
    if "tag" not in context:
        return f"the field {tag_field} is required"
    return f"{tag_field} must be one of {context['expected_tags']}, got {quote(context['tag'])}"
