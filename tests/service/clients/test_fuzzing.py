"""Schemathesis finds no 5xx and no answer that breaks the spec, on any operation.

For a longer hunt: FUZZ_OPTIONS="--seed 7 --max-time 120" make test-clients
"""

import os
import shlex
from pathlib import Path

import numpy as np
import pytest

KINDS = ("linear", "supervised", "kernel", "ridge", "pls", "simple")
OPTIONS = shlex.split(os.environ.get("FUZZ_OPTIONS", "--seed 1 --max-examples 20"))
# A schema cannot say that rows are of one length, so some requests that fit it are refused; and
# null is taken for most optional fields, which the spec leaves unsaid for the generators' sake.
UNSUITED_CHECKS = "positive_data_acceptance,negative_data_rejection"


@pytest.fixture
def schemathesis(run, client, url):
    def schemathesis(*options, **variables):
        command = ["schemathesis", "run", f"{url}/openapi.json", "--no-color"]
        command += ["--header", f"Authorization: {client.headers['Authorization']}"]
        command += ["--checks", "all", "--exclude-checks", UNSUITED_CHECKS]
        command += ["--generation-database", "none", "--suppress-health-check", "too_slow"]
        print(run(*command, *OPTIONS, *options, **variables))

    return schemathesis


def test_generated_requests(schemathesis, client):
    schemathesis()

    assert 'route="/fit",status="201"' in client.get("/metrics").text


def test_generated_options_on_real_data(schemathesis, client, tmp_path):
    X = np.random.default_rng(0).normal(size=(40, 12))
    fit = {"X": X.tolist(), "y": X[:, :3].sum(axis=1).tolist()}
    models = [client.post("/fit", json=fit | {"method": {"kind": kind}}).json() for kind in KINDS]
    table = tmp_path / "table.csv"
    np.savetxt(table, X, delimiter=",", header=",".join(models[0]["feature_names"]), comments="")

    schemathesis(
        *("--phases", "coverage,fuzzing", "--mode", "positive", "--exclude-method", "DELETE"),
        SCHEMATHESIS_HOOKS=Path(__file__).with_name("real_data.py"),
        FUZZ_MODELS=" ".join(model["model_id"] for model in models),
        FUZZ_TABLE=table,
    )

    assert len(client.get("/models").json()["models"]) > 2 * len(KINDS)
