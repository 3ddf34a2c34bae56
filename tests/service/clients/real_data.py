"""Schemathesis hooks that lay generated requests over real data.

A generated matrix is nearly always ragged, and a generated id unknown, so left alone few requests
would get past the first check and reach a solver.
"""

import os
import zlib
from pathlib import Path

import schemathesis

MODELS = os.environ["FUZZ_MODELS"].split()
TABLE = Path(os.environ["FUZZ_TABLE"]).read_bytes()

X = [[1.0 + (row + 2) ** (column + 2) % 37 for column in range(12)] for row in range(24)]
Y = [sum(row[:3]) for row in X]


def _overlay(real, generated):
    """The shape of `real`, with the generated numbers wherever they fit."""
    if not isinstance(real, list):
        return generated if isinstance(generated, float) else real
    if not isinstance(generated, list):
        return real
    return [*map(_overlay, real, generated), *real[len(generated) :]]


def _some_model(generated):
    return MODELS[zlib.crc32(ascii(generated).encode()) % len(MODELS)]


@schemathesis.hook
def before_call(_context, case, _kwargs):
    path, body = case.operation.path, case.body
    if path.startswith("/models/") and case.method != "DELETE":
        case.path_parameters["model_id"] = _some_model(case.path_parameters["model_id"])
    if case.media_type == "application/octet-stream":
        case.body = TABLE
    elif path == "/simple-nsca":
        case.body = {"counts": _overlay([row[:4] for row in X[:5]], body["counts"])}
    elif isinstance(body, dict):
        if "model_id" in body:
            body["model_id"] = _some_model(body["model_id"])
        for other_source in ("dataset", "files", "targets", "feature_names"):
            body.pop(other_source, None)
        if not path.startswith("/aliases"):
            body["X"] = _overlay(X, body.get("X"))
        if path.endswith(("/fit", "/jobs", "/evaluate")):
            body["y"] = _overlay(Y, body.get("y"))
