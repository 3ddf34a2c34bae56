"""POST /fit and POST /predict on good input. The core's tests check the numbers themselves."""

import codecs
import json
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy.testing import assert_allclose

import pcr_core


@pytest.fixture
def client(shared_client):
    return shared_client


def test_every_component_gives_least_squares(client, training):
    summary = client.post("/fit", json=training | {"n_components": 4}).json()

    design = np.column_stack([np.ones(30), training["X"]])
    expected = np.linalg.lstsq(design, training["y"])[0]
    y = summary["targets"]["y"]
    assert_allclose([y["intercept"], *y["coefficients"]], expected)
    assert summary["feature_names"] == ["x1", "x2", "x3", "x4"]
    assert y["cv_error"] is None
    assert y["cv_rmse"] is None


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"scale": True, "max_components": 99},
        {"method": {"kind": "linear", "order": "association"}},
        {"n_components": 1, "cv": {"scheme": "loo"}},
        {"selection": {"rule": "cv_one_sigma"}, "cv": {"scheme": "kfold", "folds": 5, "seed": 3}},
        {"cv": {"scheme": "custom", "assignments": [0, 1, 2] * 10}},
        {"cv": {"scheme": "grouped", "groups": list("abcde") * 6, "folds": 5}},
    ],
)
def test_options_reach_the_core_and_results_come_back_whole(client, training, options):
    X = np.array(training["X"])
    targets = {"fat": training["y"], "protein": (X[:, 0] ** 2).tolist()}
    model = pcr_core.fit(X, np.column_stack(list(targets.values())), pcr_core.FitSpec(**options))

    summary = client.post("/fit", json={"X": training["X"], "targets": targets, **options}).json()
    answer = client.post("/predict", json={"model_id": summary["model_id"], "X": training["X"]})

    assert summary["components"] == list(model.components)
    for column, name in enumerate(targets):
        assert_allclose(summary["targets"][name]["coefficients"], model.coefficients[:, column])
        assert_allclose(summary["targets"][name]["cv_rmse"], model.cv_rmse[:, column])
        assert_allclose(answer.json()["predictions"][name], model.predict(X)[:, column])


def test_columns_are_matched_by_name(client, fit):
    model_id = fit(client, feature_names=["a", "b", "c", "d"])
    in_order = {"model_id": model_id, "X": [[1, 2, 3, 4]]}
    shuffled = {"model_id": model_id, "X": [[3, 1, 4, 2]], "feature_names": ["c", "a", "d", "b"]}

    expected = client.post("/predict", json=in_order).json()["predictions"]["y"]
    assert_allclose(client.post("/predict", json=shuffled).json()["predictions"]["y"], expected)


@pytest.mark.parametrize(
    "body",
    [
        pytest.param({"X": [[1], [2]], "y": [3, 5]}, id="two rows of one feature"),
        pytest.param({"X": [[1, 1], [2, 2], [4, 4]], "y": [3, 5, 9]}, id="duplicated column"),
        pytest.param({"X": [[1, 7], [2, 7], [4, 7]], "y": [3, 5, 9]}, id="constant column"),
        pytest.param({"X": [[10**30], [2 * 10**30]], "y": [3, 5]}, id="huge integers"),
    ],
)
def test_small_and_degenerate_data_simply_work(client, body):
    model_id = client.post("/fit", json=body).raise_for_status().json()["model_id"]
    answer = client.post("/predict", json={"model_id": model_id, "X": body["X"]}).json()
    assert_allclose(answer["predictions"]["y"], body["y"])


def test_notices_are_reported(client):
    summary = client.post("/fit", json={"X": [[1, 7], [2, 7], [4, 7]], "y": [3, 5, 9]}).json()
    assert "constant_feature" in [notice["code"] for notice in summary["notices"]]


def test_a_large_batch_agrees_with_a_small_one(client, fit, training):
    model_id = fit(client)
    small, large = (
        client.post("/predict", json={"model_id": model_id, "X": training["X"] * copies}).json()
        for copies in (1, 300)
    )
    assert_allclose(large["predictions"]["y"], small["predictions"]["y"] * 300)


@pytest.mark.parametrize("content_type", [None, "text/plain", "application/x-www-form-urlencoded"])
def test_the_content_type_is_ignored(client, training, content_type):
    headers = {"content-type": content_type} if content_type else {}
    assert client.post("/fit", content=json.dumps(training), headers=headers).status_code == 201


def test_a_byte_order_mark_is_ignored(client, training):
    body = codecs.BOM_UTF8 + json.dumps(training).encode()
    assert client.post("/fit", content=body).status_code == 201


def test_fits_take_turns_and_hold_up_nothing_else(serve, fit, predict, eventually, monkeypatch):
    client = serve(max_concurrent_fits=2)
    model_id = fit(client)
    real_fit, started, release = pcr_core.fit, [], threading.Event()

    def held_fit(*args, **kwargs):
        started.append(True)
        release.wait()
        return real_fit(*args, **kwargs)

    monkeypatch.setattr(pcr_core, "fit", held_fit)
    with ThreadPoolExecutor(5) as pool:
        fits = [pool.submit(fit, client) for _ in range(5)]
        try:
            eventually(lambda: len(started) >= 2)
            assert predict(client, model_id).status_code == 200
            assert client.get("/models").status_code == 200
            assert client.get("/health/live").json() == {"status": "ok"}
            assert len(started) == 2
        finally:
            release.set()
    assert len({future.result() for future in fits}) == 5
