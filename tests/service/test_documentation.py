"""The OpenAPI document, the manual's commands and the example all match the service."""

import json
import re
import subprocess
import sys
from pathlib import Path

import pytest

from pcr_service.api.app import create_app
from pcr_service.settings import Settings

ROOT = Path(__file__).parents[2]
DEPLOYMENT = (ROOT / "docs" / "deployment.md").read_text()
DOCUMENT = create_app().openapi()
SCHEMAS = DOCUMENT["components"]["schemas"]


def test_the_committed_document_is_current(client):
    committed = json.loads((ROOT / "openapi" / "openapi.json").read_text())
    assert committed == client.get("/openapi.json").json(), "run `make openapi`"


def test_every_field_is_described():
    undescribed = [
        f"{name}.{field}"
        for name, schema in SCHEMAS.items()
        for field, details in schema.get("properties", {}).items()
        if not details.get("description")
    ]
    assert not undescribed


def test_every_operation_suits_client_generators():
    for path in DOCUMENT["paths"].values():
        for operation in path.values():
            assert re.fullmatch(r"[a-z]+(_[a-z]+)?", operation["operationId"])
            assert operation["description"]
            assert len(operation.get("requestBody", {}).get("content", {})) <= 1
            for errors in ("4XX", "5XX"):
                assert list(operation["responses"][errors]["content"]) == [
                    "application/problem+json"
                ]
    text = json.dumps(DOCUMENT)
    assert "prefixItems" not in text
    assert set(re.findall(r'"#/components/schemas/([^"]+)"', text)) == set(SCHEMAS)


def test_fields_suit_java_and_go():
    fit = SCHEMAS["FitRequest"]["properties"]
    numbers, null = fit["y"]["anyOf"]

    assert null == {"type": "null"}  # or Java sends an empty list beside `dataset`
    assert numbers["items"] == {"type": "number", "format": "double"}  # or Go uses float32
    assert fit["cv"]["$ref"].endswith("/CvSpec")


@pytest.mark.parametrize("example", SCHEMAS["FitRequest"]["examples"])
def test_the_documents_examples_work(shared_client, example):
    summary = shared_client.post("/fit", json=example).raise_for_status().json()
    for request in SCHEMAS["PredictRequest"]["examples"]:
        answer = shared_client.post("/predict", json=request | {"model_id": summary["model_id"]})
        assert answer.json()["predictions"].keys() == summary["targets"].keys()


@pytest.mark.parametrize("page", ["README.md", "docs/api.md", "docs/tables.md"])
def test_curl_commands_run_as_written(client, tmp_path, page):
    blocks = re.findall(r"```sh\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)
    script = "".join(block for block in blocks if "curl" in block)
    script = script.replace("127.0.0.1:8000", client.base_url.netloc.decode())

    output = subprocess.check_output(["sh", "-ec", script], text=True, cwd=tmp_path)

    assert '"predictions"' in output
    assert '"detail"' not in output


def test_every_setting_is_documented():
    documented = set(re.findall(r"^\| `PCR_(\w+)`", DEPLOYMENT, re.MULTILINE))
    assert documented == {name.upper() for name in Settings.model_fields}


def test_every_metric_is_documented_with_its_type(client):
    documented = re.findall(r"^\| `(pcr_\w+)` \| (\w+)", DEPLOYMENT, re.MULTILINE)
    assert set(documented) == set(re.findall(r"# TYPE (\w+) (\w+)", client.get("/metrics").text))


def test_the_example_calibrates_and_cleans_up(client):
    command = [sys.executable, ROOT / "examples" / "calibrate_spectra.py", str(client.base_url)]
    output = subprocess.check_output(command, text=True)

    errors = [float(error) for error in re.findall(r"test RMSE (\S+)", output)]
    assert len(errors) == 2
    assert max(errors) < 0.5  # each concentration has a spread of about 3
    assert client.get("/models").json()["models"] == []
