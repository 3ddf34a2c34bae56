"""The /models routes."""

import numpy as np
from numpy.testing import assert_allclose


def test_the_summary_is_what_the_fit_answered(client, training):
    fitted = client.post("/fit", json=training | {"labels": {"site": "Łódź"}}).json()
    assert fitted["labels"] == {"site": "Łódź"}
    assert client.get(f"/models/{fitted['model_id']}").json() == fitted


def test_an_empty_store_lists_nothing(client):
    assert client.get("/models").json() == {"models": [], "damaged": [], "next_cursor": None}


def test_pages_run_from_new_to_old_whatever_changes_between_them(client, fit):
    ids = [fit(client) for _ in range(4)]

    first = client.get("/models", params={"limit": 2}).json()
    client.delete(f"/models/{first['next_cursor']}")
    fit(client)
    second = client.get("/models", params={"limit": 2, "cursor": first["next_cursor"]}).json()

    assert [entry["model_id"] for entry in first["models"] + second["models"]] == ids[::-1]
    assert second["next_cursor"] is None
    assert second["models"][0]["n_features"] == 4
    assert second["models"][0]["target_names"] == ["y"]


def test_components_are_consistent_with_the_data(client, fit, training):
    answer = client.get(f"/models/{fit(client, n_components=2)}/components").json()

    centred = training["X"] - np.mean(training["X"], axis=0)
    assert answer["components"] == [1, 2]
    assert_allclose(answer["scores"], centred @ answer["loadings"])
    assert_allclose(answer["eigenvalues"], np.linalg.svdvals(centred)[:2] ** 2)


def test_deletion_removes_one_model_and_all_its_files(client, store, fit, predict, problem):
    deleted, kept = fit(client), fit(client)
    assert predict(client, deleted).status_code == 200

    assert client.delete(f"/models/{deleted}").status_code == 204

    problem(predict(client, deleted), 404, "model_not_found")
    problem(client.delete(f"/models/{deleted}"), 404, "model_not_found")
    assert not list(store.rglob(f"{deleted}*"))
    assert predict(client, kept).status_code == 200


def test_a_deletion_reaches_another_server_on_the_store(serve, fit, predict, eventually):
    one, other = serve(), serve()
    model_id = fit(one)
    assert predict(other, model_id).status_code == 200

    one.delete(f"/models/{model_id}")

    eventually(lambda: predict(other, model_id).status_code == 404)
