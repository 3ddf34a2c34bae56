"""Simple components over HTTP: as a method of /fit, and as /simple-nsca."""

import json
import re
import subprocess
from pathlib import Path

import numpy as np
import pytest

import pcr_core

MANUAL = Path(__file__).parents[2] / "docs" / "simple-components.md"
COUNTS = [[9, 2, 4], [1, 7, 4]]


def test_groups_and_predictions_outlive_the_server(serve, training):
    summary = serve().post("/fit", json=training | {"method": {"kind": "simple"}}).json()
    expected = pcr_core.fit(*training.values(), pcr_core.FitSpec(method={"kind": "simple"}))

    client, model_id = serve(), summary["model_id"]

    assert client.get(f"/models/{model_id}").json() == summary
    assert summary["optimality"] == pytest.approx(expected.details.optimality)
    loadings = np.array(client.get(f"/models/{model_id}/components").json()["loadings"])
    names = np.array(summary["feature_names"])
    assert summary["groups"] == [
        {"positive": names[b > 0].tolist(), "negative": names[b < 0].tolist()} for b in loadings.T
    ]
    answer = client.post("/predict", json={"model_id": model_id, "X": training["X"]}).json()
    assert answer["predictions"]["y"] == pytest.approx(expected.predict(training["X"]))


def test_the_manuals_command_gives_what_the_manual_says(shared_client):
    (script,) = re.findall(r"```sh\n(.*?)```", MANUAL.read_text("utf-8"), re.DOTALL)
    script = script.replace("127.0.0.1:8000", shared_client.base_url.netloc.decode())

    answer = json.loads(subprocess.check_output(["sh", "-ec", script]))

    assert answer["tau"] == pytest.approx(0.113638, abs=5e-7)
    assert answer["rows"]["groups"][0] == {"positive": ["blue"], "negative": ["brown"]}
    assert answer["columns"]["groups"][0] == {"positive": ["blond"], "negative": ["black", "brown"]}
    assert np.shape(answer["rows"]["contrasts"]) == np.shape(answer["columns"]["axes"]) == (3, 4)


def test_a_table_with_no_association_says_so(shared_client):
    answer = shared_client.post("/simple-nsca", json={"counts": [[1, 2], [3, 6]]}).json()
    assert answer["tau"] == 0
    assert (answer["rows"]["contrasts"], answer["rows"]["optimality"]) == ([], None)
    assert "no association" in answer["note"]


@pytest.mark.parametrize(
    "counts",
    [[[1e49, 0], [0, 1e-320]], [[1e20, 0], [0, 1]], [[5e-324, 0], [0, 5e-324]], np.eye(2, 20_000)],
)
def test_extreme_tables_are_answered(shared_client, counts):
    counts = np.where(np.any(counts, axis=0), counts, 1).tolist()
    answer = shared_client.post("/simple-nsca", json={"counts": counts}).raise_for_status().json()
    assert 0 <= answer["tau"] <= 1


@pytest.mark.parametrize(
    ("change", "code", "words"),
    [
        ({"counts": [[1, 2], [-3, 4]]}, "negative_count", "-3 at row 1, column 0"),
        ({"counts": [[1, 2], [0, 0]], "row_labels": ["a", "b"]}, "empty_margin", '1 row ("b")'),
        ({"counts": [[1, 0], [2, 0]]}, "empty_margin", "first in column 1"),
        ({"counts": [[0, 0], [0, 0]]}, "empty_margin", "2 rows"),
        ({"counts": [[1, 2]]}, "invalid_shape", "at least 2 rows"),
        ({"counts": [[1], [2]]}, "invalid_shape", "2 columns"),
        ({"counts": [[1] * 200] * 201}, "table_too_large", "the limit is 40,000"),
        ({"counts": [[1, 2], [3, np.nan]]}, "not_finite", "row 1, column 1"),
        ({"counts": [[1, 1e300], [3, 4]]}, "number_out_of_range", "row 0, column 1"),
        ({"counts": [[1, 2], [True, 4]]}, "invalid_request", "counts, row 1, column 0"),
        ({"counts": [[1, 2], 3]}, "invalid_request", "counts, row 1: expected a list"),
        ({"counts": [[1, 2], [3]]}, "invalid_request", "row 1 has length 1"),
        ({"counts": []}, "invalid_request", "must not be empty"),
        ({"row_labels": ["a"]}, "length_mismatch", "1 name but counts has 2 rows"),
        ({"column_labels": ["a", "b", "a"]}, "repeated_name", 'repeats "a"'),
        ({"column_labels": ["a", "b", 3]}, "invalid_request", "item 2"),
        ({"labels": ["a", "b"]}, "invalid_request", "row_labels, column_labels"),
    ],
)
def test_a_bad_table_is_refused_by_cause_and_place(shared_client, problem, change, code, words):
    response = shared_client.post("/simple-nsca", content=json.dumps({"counts": COUNTS} | change))
    document = problem(response, 422, code)
    assert words in document["detail"]
    assert document["field"] == next(iter(change))
