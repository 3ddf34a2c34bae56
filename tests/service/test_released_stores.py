"""A store written by any release opens whole, and answers as it did then."""

import json
import zipfile
from pathlib import Path

import pytest

from pcr_core.model.state import FORMAT_VERSION

STORES = Path(__file__).with_name("stores")


def assert_holds(now, then):
    """Later releases may add fields, but every old one keeps its value."""
    if isinstance(then, dict):
        for name, value in then.items():
            assert_holds(now[name], value)
    elif isinstance(then, list):
        for pair in zip(now, then, strict=True):
            assert_holds(*pair)
    elif isinstance(then, float):
        assert now == pytest.approx(then, rel=1e-9, abs=1e-12)
    else:
        assert now == then


@pytest.mark.parametrize(
    "name", [*(f"format-{n}" for n in range(1, FORMAT_VERSION + 1)), "dataset-format-2"]
)
def test_it_answers_as_when_it_was_written(store, serve, name):
    with zipfile.ZipFile(STORES / f"{name}.zip") as archive:
        archive.extractall(store)
    client = serve()  # its old jobs would be swept, but only after some minutes
    for method, path, body, answer in json.loads((store / "answers.json").read_text("utf-8")):
        assert_holds(client.request(method, path, json=body).raise_for_status().json(), answer)
    for model in client.get("/models").json()["models"][:2]:
        assert client.get(f"/models/{model['model_id']}/report").status_code == 200
