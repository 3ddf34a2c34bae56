"""Every method, through /fit, the store and /predict."""

import pytest


@pytest.mark.parametrize("kind", ["linear", "supervised", "kernel", "ridge", "pls", "simple"])
def test_a_kind_alone_gives_a_model_that_another_server_can_use(
    serve, fit, predict, training, kind
):
    first, second = serve(), serve()
    model_id = fit(first, method={"kind": kind})
    summary = second.get(f"/models/{model_id}").json()
    assert (summary["tuning"] is not None) == (kind in ("supervised", "kernel", "ridge"))
    assert (summary["targets"]["y"]["coefficients"] is None) == (kind == "kernel")
    assert second.get(f"/models/{model_id}/components").status_code == 200
    (prediction,) = predict(second, model_id).json()["predictions"]["y"]
    assert prediction == pytest.approx(training["y"][0], abs=0.5)


@pytest.mark.parametrize(
    ("method", "field", "words"),
    [
        ({"kind": "kernel", "kernel": "rbf", "gamma": 0}, "method.gamma", "greater than 0"),
        ({"kind": "kernel", "kernel": "sigmoid"}, "method.kernel", "'rbf'"),
        ({"kind": "kernel", "kernel": "rbf", "degree": 2}, "method", "no meaning for the rbf"),
        ({"kind": "pls", "alpha": 1}, "method.alpha", "no meaning for the pls method"),
    ],
)
def test_a_bad_setting_is_named(shared_client, training, problem, method, field, words):
    document = problem(shared_client.post("/fit", json=training | {"method": method}), 422)
    assert document["field"] == field
    assert words in document["detail"]
