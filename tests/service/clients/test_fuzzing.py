"""Schemathesis finds no 5xx and no answer that breaks the spec, on any operation.

For a longer hunt: FUZZ_OPTIONS="--seed 7 --max-time 120" make test-clients
"""

import os
import shlex
from pathlib import Path

import numpy as np
import pytest

HERE = Path(__file__).parent
KINDS = ("linear", "supervised", "kernel", "ridge", "pls", "simple")
OPTIONS = shlex.split(os.environ.get("FUZZ_OPTIONS", "--seed 1 --max-examples 20"))


@pytest.fixture
def schemathesis(run, client, url):
    def schemathesis(*options, **variables):
        command = ["schemathesis", "--config-file", HERE / "schemathesis.toml"]
        command += ["run", f"{url}/openapi.json", "--no-color"]
        command += ["--header", f"Authorization: {client.headers['Authorization']}"]
        print(run(*command, *OPTIONS, *options, **variables))

    return schemathesis


def test_generated_requests(schemathesis, client):
    schemathesis()

    assert client.get("/jobs").json()["jobs"], "no request got past the guards"


def test_generated_options_on_real_data(schemathesis, client, tmp_path):
    X = np.random.default_rng(0).normal(size=(40, 12))
    fit = {"X": X.tolist(), "y": X[:, :3].sum(axis=1).tolist()}
    models = [client.post("/fit", json=fit | {"method": {"kind": kind}}).json() for kind in KINDS]
    table = tmp_path / "table.csv"
    np.savetxt(table, X, delimiter=",", header=",".join(models[0]["feature_names"]), comments="")

    schemathesis(
        *("--phases", "coverage,fuzzing", "--mode", "positive", "--exclude-method", "DELETE"),
        SCHEMATHESIS_HOOKS=HERE / "real_data.py",
        FUZZ_MODELS=" ".join(model["model_id"] for model in models),
        FUZZ_TABLE=table,
    )

    assert len(client.get("/models").json()["models"]) > 2 * len(KINDS)
