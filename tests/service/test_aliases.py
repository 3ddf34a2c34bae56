"""Aliases: naming, moving, and the rule that keeps their models."""

import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest

from pcr_service.storage import claims


def point(client, name, model_id):
    return client.put(f"/aliases/{name}", json={"model_id": model_id})


def test_roll_out_and_roll_back(client, fit, predict):
    old, new = fit(client, n_components=1), fit(client)
    for model_id in (old, new, old):
        alias = point(client, "live", model_id).raise_for_status().json()

        assert (alias["name"], alias["model_id"]) == ("live", model_id)
        assert predict(client, "live").json() == predict(client, model_id).json()
        assert client.get("/aliases/live").json() == alias
        assert client.get("/aliases").json() == {"aliases": [alias], "damaged": []}


def test_an_alias_works_wherever_an_id_is_read(client, fit, training):
    model_id = fit(client)
    point(client, "live", model_id)

    def answers(reference):
        path = f"/models/{reference}"
        responses = [
            client.get(path),
            client.get(f"{path}/components"),
            client.post(f"{path}/evaluate", json=training),
            client.post(f"{path}/predict-table", content="x1,x2,x3,x4\n1,2,3,4\n5,6,7,8\n"),
        ]
        return [response.raise_for_status().text for response in responses]

    assert answers("live") == answers(model_id)
    assert model_id in client.get("/models/live/report").raise_for_status().text


def test_promoting_an_alias_copies_its_present_model(client, fit):
    first, second = fit(client), fit(client)
    point(client, "staging", first)
    point(client, "live", "staging")
    point(client, "staging", second)
    assert client.get("/aliases/live").json()["model_id"] == first


def test_names_that_differ_in_case_have_files_that_differ_in_more(client, store, fit):
    models = {"Brix": fit(client), "brix": fit(client)}
    for name, model_id in models.items():
        point(client, name, model_id)

    listed = client.get("/aliases").json()["aliases"]
    assert {alias["name"]: alias["model_id"] for alias in listed} == models
    assert {path.name for path in (store / "aliases").iterdir()} == {"!brix.jsonl", "brix.jsonl"}


@pytest.mark.parametrize("name", ["a" * 32, "A" * 32, "x" * 101, ".hidden", "a b", "é", "a%0A"])
def test_a_bad_name_is_refused(shared_client, fit, predict, problem, name):
    refusal = problem(point(shared_client, name, fit(shared_client)), 422, "invalid_request")
    assert refusal["field"] == "name"
    problem(shared_client.get(f"/aliases/{name}"), 404, "alias_not_found")
    problem(shared_client.delete(f"/aliases/{name}"), 404, "alias_not_found")
    problem(predict(shared_client, name), 404, "model_not_found")


@pytest.mark.parametrize("model_id", ["0" * 32, "nobody", "../signing.key"])
def test_an_alias_needs_a_model(shared_client, problem, model_id):
    problem(point(shared_client, "live", model_id), 404, "model_not_found")
    assert shared_client.get("/aliases").json()["aliases"] == []


def test_a_model_stays_while_an_alias_points_to_it(client, fit, predict, problem):
    model_id = fit(client)
    point(client, "live", model_id)
    for reference in (model_id, "live"):
        refusal = problem(client.delete(f"/models/{reference}"), 409, "model_in_use")
        assert '"live"' in refusal["detail"]
    assert predict(client, "live").status_code == 200

    assert client.delete("/aliases/live").status_code == 204
    problem(predict(client, "live"), 404, "model_not_found")
    assert client.delete(f"/models/{model_id}").status_code == 204


def test_of_a_racing_alias_and_deletion_exactly_one_wins(serve, fit):
    one, other = serve(), serve()
    with ThreadPoolExecutor(2) as pool:
        for attempt in range(15):
            model_id = fit(one)
            pointing = pool.submit(point, one, f"live-{attempt}", model_id)
            deleting = pool.submit(other.delete, f"/models/{model_id}")
            outcome = pointing.result().status_code, deleting.result().status_code
            assert outcome in {(200, 409), (404, 204)}


def test_a_crashed_deletion_holds_a_model_only_for_a_while(
    client, store, fit, problem, monkeypatch
):
    model_id = fit(client)
    (store / "claims" / f"{model_id}.{model_id}.delete").touch()
    monkeypatch.setattr(claims, "WAIT_SECONDS", 0.05)
    problem(point(client, "live", model_id), 503, "model_busy")

    (store / "claims" / f"{model_id}.{model_id}.delete").rename(
        store / "claims" / f"{'0' * 32}.{model_id}.delete"  # made in 1970
    )
    assert point(client, "live", model_id).status_code == 200


def test_another_server_follows_moves_and_removals(serve, fit, predict, eventually):
    one, other = serve(), serve()
    old, new = fit(one), fit(one)
    point(one, "live", old)
    assert predict(other, "live").json()["model_id"] == old

    point(one, "live", new)
    one.delete(f"/models/{old}").raise_for_status()
    eventually(lambda: predict(other, "live").raise_for_status().json()["model_id"] == new)

    one.delete("/aliases/live")
    eventually(lambda: predict(other, "live").status_code == 404)


def test_a_remembered_alias_outlives_its_old_model(serve, fit, predict):
    one, other = serve(), serve()
    old, new = fit(one), fit(one)
    point(other, "live", old)  # `other` remembers this, and has loaded nothing
    point(one, "live", new)
    one.delete(f"/models/{old}").raise_for_status()
    assert predict(other, "live").json()["model_id"] == new


def test_a_copied_alias_is_damaged_and_strangers_are_skipped(client, store, fit, predict, problem):
    model_id = fit(client)
    point(client, "live", model_id)
    for name in ("copy.jsonl", "live.jsonl~", "live.bak", ".DS_Store"):
        shutil.copy(store / "aliases" / "live.jsonl", store / "aliases" / name)

    listing = client.get("/aliases").json()
    assert [alias["name"] for alias in listing["aliases"]] == ["live"]
    assert listing["damaged"] == ["copy"]
    problem(predict(client, "copy"), 500, "alias_damaged")
    assert point(client, "copy", model_id).status_code == 200
