"""Two replicas share everything through one bucket."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np

from pcr_service.storage.bucket import BucketBlobs
from pcr_service.storage.s3 import open_s3


def test_models_and_aliases(replicas, store_url, tmp_path, fit, height_of, eventually):
    one, other = (replica.client for replica in replicas)
    old, new = fit(one, 1), fit(other, 2)
    for stranger in ("catalog/notes.txt", "catalog/old/x", "aliases/read me", "claims/x"):
        open_s3(store_url).put(stranger, b"")
    assert [entry["model_id"] for entry in one.get("/models").json()["models"]] == [new, old]
    assert old in other.get(f"/models/{old}/report").raise_for_status().text

    one.put("/aliases/Live", json={"model_id": old}).raise_for_status()
    assert height_of(other, "Live") == 1
    assert [alias["name"] for alias in other.get("/aliases").json()["aliases"]] == ["Live"]
    assert other.delete(f"/models/{old}").status_code == 409

    one.put("/aliases/Live", json={"model_id": new}).raise_for_status()
    one.delete(f"/models/{old}").raise_for_status()
    eventually(lambda: height_of(other, "Live") == 2)
    eventually(lambda: height_of(other, old) == "model_not_found")
    assert {path.suffix for path in tmp_path.iterdir()} == {".log"}  # nothing is kept locally


def test_datasets(replicas):
    one, other = (replica.client for replica in replicas)
    rows = np.random.default_rng(0).normal(size=(200_000, 2)).tolist()  # over 4 MiB when stored
    table = "a,b,sum\n" + "".join(f"{a},{b},{a + b}\n" for a, b in rows)
    dataset_id = one.post("/datasets", content=table).raise_for_status().json()["dataset_id"]

    body = {"dataset": {"id": dataset_id, "targets": ["sum"]}, "n_components": 2}
    model_id = other.post("/fit", json=body).raise_for_status().json()["model_id"]
    other.delete(f"/datasets/{dataset_id}").raise_for_status()

    assert one.get(f"/datasets/{dataset_id}").status_code == 404
    answer = one.post(f"/models/{model_id}/predict-table", content="b,a\n1,2\n3,4\n")
    np.testing.assert_allclose(np.array(answer.text.split()[1:], float), [3, 7])


def test_jobs_and_idempotency_keys(replicas, line, height_of, eventually):
    one, other = clients = [replica.client for replica in replicas]
    key = {"Idempotency-Key": "nightly"}
    with ThreadPoolExecutor(2) as pool:
        racing = pool.map(lambda client: client.post("/jobs", json=line(5), headers=key), clients)
        (job_id,) = {response.raise_for_status().json()["job_id"] for response in racing}

    eventually(lambda: other.get(f"/jobs/{job_id}").json()["status"] == "succeeded")
    assert height_of(other, one.get(f"/jobs/{job_id}").json()["model_id"]) == 5
    assert other.post("/jobs", json=line(6), headers=key).is_client_error

    key = {"Idempotency-Key": "once"}
    first, again = (client.post("/fit", json=line(7), headers=key) for client in clients)
    assert first.raise_for_status().json() == again.json()
    assert len(one.get("/models").json()["models"]) == 2


def test_of_a_racing_alias_and_deletion_exactly_one_wins(replicas, fit):
    one, other = (replica.client for replica in replicas)
    with ThreadPoolExecutor(2) as pool:
        for attempt in range(15):
            model_id = fit(one)
            pointing = pool.submit(one.put, f"/aliases/v{attempt}", json={"model_id": model_id})
            deleting = pool.submit(other.delete, f"/models/{model_id}")
            outcome = pointing.result().status_code, deleting.result().status_code
            assert outcome in {(200, 409), (404, 204)}


def test_of_racing_creators_exactly_one_wins(store_url):
    writers, contents = (
        [BucketBlobs(store_url), BucketBlobs(store_url)] * 4,
        [bytes([n]) for n in range(8)],
    )
    with ThreadPoolExecutor(8) as pool:
        for key in (f"race/{attempt}" for attempt in range(8)):
            won = list(pool.map(BucketBlobs.create, writers, [key] * 8, contents))
            assert won.count(True) == 1
            assert writers[0].get(key) == contents[won.index(True)]
