"""A local store that is full, gone or hung. tests/s3 has the outages of a bucket."""

import errno
import os
import resource
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest

from pcr_service.errors import StoreUnavailableError
from pcr_service.runtime import metrics
from pcr_service.settings import Settings
from pcr_service.storage import claims, folder, references
from pcr_service.storage.folder import FolderBlobs
from pcr_service.storage.opening import open_store
from pcr_service.storage.upkeep import sweep

TABLE = "a,b\n1,2\n3,5\n"


def files_in(store):
    return {str(path.relative_to(store)) for path in store.rglob("*") if path.is_file()}


def write_faults():
    return metrics.REGISTRY.get_sample_value("pcr_store_faults_total", {"operation": "write"})


@contextmanager
def files_limited_to(size):
    """The kernel refuses this process's writes past `size`, as it would on a full disk."""
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


@contextmanager
def failing_to_name(prefix, code):
    """Files under `prefix` fail at the last step of their write."""
    replace = os.replace

    def fail(draft, path):
        if f"{os.sep}{prefix}" in str(path):
            raise OSError(code, os.strerror(code))
        replace(draft, path)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(os, "replace", fail)
        yield


@pytest.fixture
def always_stale(monkeypatch):
    monkeypatch.setattr(references, "RECHECK_SECONDS", 0)
    monkeypatch.setattr(references, "STALE_SECONDS", 0)


@pytest.mark.parametrize("room", [0, 100])
def test_a_full_disk_refuses_writes_and_loses_nothing(
    client, store, training, fit, predict, problem, room
):
    kept, spare = fit(client), fit(client)
    client.put("/aliases/live", json={"model_id": kept})
    files, faults = files_in(store), write_faults()

    with files_limited_to(room):
        refusals = [
            client.post("/fit", json=training),
            client.post("/datasets", content=TABLE),
            client.put("/aliases/live", json={"model_id": spare}),
        ]
        left = files_in(store)
        prediction, deletion = predict(client, "live"), client.delete(f"/models/{spare}")

    for refusal in refusals:
        problem(refusal, 503, "store_full")
        assert "retry-after" in refusal.headers
    assert left == files
    assert write_faults() >= faults + len(refusals)
    assert prediction.json()["model_id"] == kept
    assert deletion.status_code == 204
    assert predict(client, fit(client)).status_code == 200


def test_a_disk_that_fills_in_the_middle_of_a_table_keeps_none_of_it(client, store, problem):
    with files_limited_to(50_000):
        problem(client.post("/datasets", content=TABLE + "2,7\n" * 10_000), 503, "store_full")
    assert files_in(store) == {"signing.key"}


def test_a_sync_that_fails_while_a_blob_is_written_fails_the_write(tmp_path, monkeypatch):
    """The kernel reports a lost page only once, so the last sync would find nothing wrong."""
    has_failed = threading.Event()

    def fail_once(_):
        if not has_failed.is_set():
            has_failed.set()
            raise OSError(errno.EIO, "lost")

    monkeypatch.setattr(os, "fsync", fail_once)
    with pytest.raises(StoreUnavailableError):
        FolderBlobs(tmp_path).put_from("large/blob", lambda _: has_failed.wait())
    assert not files_in(tmp_path)


@pytest.mark.parametrize("last_file", ["summaries", "catalog"])
def test_a_save_that_fills_the_disk_takes_its_files_back(
    client, store, training, problem, last_file
):
    with failing_to_name(last_file, errno.ENOSPC):
        problem(client.post("/fit", json=training), 503, "store_full")
    assert files_in(store) == {"signing.key"}


def test_a_model_can_be_deleted_with_no_room_even_for_an_empty_file(client, store, fit):
    model_id = fit(client)
    with failing_to_name("claims", errno.ENOSPC):
        assert client.delete(f"/models/{model_id}").status_code == 204
    assert files_in(store) == {"signing.key"}


def test_the_sweeper_takes_only_what_was_abandoned(
    client, store, training, fit, problem, monkeypatch
):
    opened, model_id = open_store(Settings(store=store)), fit(client)
    (store / "models" / f"{'a' * 32}.joblib").touch()  # its entry may be on its way from a backup
    sound = files_in(store)
    (store / "claims" / f"{model_id}.{model_id}.save").touch()  # killed just after its entry
    (store / "staging" / "draft").touch()
    with failing_to_name("catalog", errno.EIO):
        problem(client.post("/fit", json=training), 503, "store_unavailable")
    littered = files_in(store)

    sweep(opened)
    assert files_in(store) == littered

    monkeypatch.setattr(claims, "ABANDONED_SECONDS", -1)
    monkeypatch.setattr(folder, "ABANDONED_SECONDS", -1)
    sweep(opened)
    assert files_in(store) == sound


def test_a_save_slow_enough_to_be_swept_is_not_acknowledged(client, training, problem, monkeypatch):
    monkeypatch.setattr(claims, "ABANDONED_SECONDS", 0)
    problem(client.post("/fit", json=training), 503, "store_unavailable")
    assert client.get("/models").json()["models"] == []


@pytest.mark.usefixtures("always_stale")
def test_a_folder_that_has_gone_is_not_an_empty_one(client, store, training, fit, predict, problem):
    loaded, cold = fit(client), fit(client)
    client.put("/aliases/live", json={"model_id": loaded})
    expected = predict(client, "live").json()

    away = store.rename(store.with_name("away"))
    for response in (
        client.get("/models"),
        client.get(f"/models/{loaded}"),
        client.get("/aliases/live"),
        client.post("/fit", json=training),
        predict(client, cold),
    ):
        assert str(store) not in problem(response, 503, "store_unavailable")["detail"]
    assert predict(client, "live").json() == predict(client, loaded).json() == expected
    assert client.get("/health/ready").status_code == 200

    away.rename(store)
    assert predict(client, cold).status_code == 200


@pytest.mark.usefixtures("always_stale")
def test_loaded_models_predict_while_the_store_hangs(client, fit, predict, monkeypatch):
    model_id, thaw = fit(client), threading.Event()
    client.put("/aliases/live", json={"model_id": model_id})
    predict(client, "live")
    for method in ("get", "exists"):
        real = getattr(FolderBlobs, method)
        monkeypatch.setattr(FolderBlobs, method, lambda *a, real=real: thaw.wait() and real(*a))

    with ThreadPoolExecutor(45) as pool:  # more than the server has threads for them
        stuck = [pool.submit(client.get, f"/models/{model_id}") for _ in range(45)]
        try:
            for reference in ("live", model_id, "live"):
                assert predict(client, reference).json()["model_id"] == model_id
        finally:
            thaw.set()
    assert {request.result().status_code for request in stuck} == {200}


def test_of_racing_creators_exactly_one_wins(tmp_path):
    blobs = FolderBlobs(tmp_path)
    with ThreadPoolExecutor(8) as pool:
        won = list(pool.map(lambda n: blobs.create("race/key", bytes([n])), range(8)))
    assert won.count(True) == 1
    assert blobs.get("race/key") == bytes([won.index(True)])
    assert files_in(tmp_path) == {"race/key"}
