"""The store's format, its keys, damage to it, and the cache over it."""

import hmac
import io
import json
import shutil
import stat
from concurrent.futures import ThreadPoolExecutor

import joblib
import pytest

from pcr_service.errors import ConfigurationError
from pcr_service.settings import Settings
from pcr_service.storage.cache import ModelCache
from pcr_service.storage.opening import open_store
from pcr_service.storage.signing import Signer


def flip_a_bit(path):
    data = bytearray(path.read_bytes())
    data[len(data) // 2] ^= 1
    path.write_bytes(data)


DAMAGE = {
    "flipped": flip_a_bit,
    "cut": lambda path: path.write_bytes(path.read_bytes()[:-20]),
    "emptied": lambda path: path.write_bytes(b""),
    "removed": lambda path: path.unlink(),
    "unsigned": lambda path: joblib.dump({"version": 1}, path),
}


def test_the_layout_is_as_documented(serve, store, fit):
    model_id = fit(serve(signing_keys=["secret"]))

    names = {str(path.relative_to(store)) for path in store.rglob("*") if path.is_file()}
    assert names == {
        f"models/{model_id}.joblib",
        f"summaries/{model_id}.jsonl",
        f"catalog/{model_id}.jsonl",
    }
    for name in names:
        payload, trailer, _ = (store / name).read_bytes().rsplit(b"\n", 2)
        signature = hmac.digest(b"secret", name.encode() + b"\0" + payload, "sha256")
        assert json.loads(trailer) == {"hmac_sha256": signature.hex()}


def test_a_model_file_is_plain_joblib_with_none_of_our_classes(client, store, fit):
    path = store / "models" / f"{fit(client)}.joblib"
    assert isinstance(joblib.load(path), dict)
    assert b"pcr_core" not in path.read_bytes()


@pytest.mark.parametrize("damage", DAMAGE.values(), ids=DAMAGE)
def test_damage_fails_one_model_only(client, store, fit, predict, problem, damage):
    damaged, sound = fit(client), fit(client)
    damage(store / "models" / f"{damaged}.joblib")

    assert damaged in problem(predict(client, damaged), 500, "model_damaged")["detail"]
    assert predict(client, sound).status_code == 200
    assert client.get(f"/models/{damaged}").status_code == 200
    assert len(client.get("/models").json()["models"]) == 2
    assert client.delete(f"/models/{damaged}").status_code == 204


def test_a_listing_names_damaged_entries_and_skips_strangers(client, store, fit, problem):
    damaged, sound = fit(client), fit(client)
    for path in store.rglob(f"{damaged}*"):
        flip_a_bit(path)
    for stranger in (".DS_Store", "new\nline", f"{'f' * 32}.bak", f"{sound}.jsonl#1"):
        (store / "catalog" / stranger).touch()
    (store / "catalog" / f"{'e' * 32}.jsonl").mkdir()
    (store / "catalog" / "loop").symlink_to("loop")

    page = client.get("/models").json()

    assert [entry["model_id"] for entry in page["models"]] == [sound]
    assert page["damaged"] == [damaged]
    problem(client.get(f"/models/{damaged}"), 500, "model_damaged")
    assert client.delete(f"/models/{damaged}").status_code == 204


def test_one_models_file_cannot_pass_for_anothers(client, store, fit, predict, problem):
    one, other = fit(client), fit(client)
    shutil.copy(store / "models" / f"{one}.joblib", store / "models" / f"{other}.joblib")
    problem(predict(client, other), 500, "model_damaged")


def test_a_newer_format_is_refused(serve, store, fit, predict, problem):
    client = serve(signing_keys=["secret"])
    model_id = fit(client)
    name, newer = f"models/{model_id}.joblib", io.BytesIO()
    joblib.dump(joblib.load(store / name) | {"format_version": 999}, newer)
    (store / name).write_bytes(Signer(["secret"]).sign(name, newer.getvalue()))

    assert "999" in problem(predict(client, model_id), 500, "unknown_model_format")["detail"]


def test_keys_rotate(serve, fit, predict, problem):
    old_model = fit(serve(signing_keys="old"))
    both, new_only = serve(signing_keys="new, old"), serve(signing_keys="new")

    assert predict(both, old_model).status_code == 200
    assert predict(new_only, fit(both)).status_code == 200
    problem(predict(new_only, old_model), 500, "model_damaged")


def test_the_key_is_private_and_moves_with_the_folder(client, store, tmp_path, fit):
    model_id = fit(client)
    assert stat.S_IMODE((store / "signing.key").stat().st_mode) == 0o600

    moved = store.rename(tmp_path / "moved")
    assert open_store(Settings(store=moved)).models.load(model_id).n_samples == 30


def test_models_without_their_key_stop_the_start(client, store, fit):
    fit(client)
    (store / "signing.key").unlink()

    with pytest.raises(ConfigurationError, match="PCR_SIGNING_KEYS"):
        open_store(Settings(store=store))
    assert not (store / "signing.key").exists()


class TestCache:
    @pytest.fixture
    def opened(self, store):
        return open_store(Settings(store=store))

    @pytest.fixture(autouse=True)
    def _never_recheck(self, monkeypatch):
        monkeypatch.setattr("pcr_service.storage.references.RECHECK_SECONDS", 1e6)
        monkeypatch.setattr("pcr_service.storage.references.STALE_SECONDS", 1e6)

    def test_the_least_recently_used_model_makes_room(self, client, fit, opened):
        first, second, third = (fit(client) for _ in range(3))
        cache = ModelCache(
            opened, max_bytes=2 * (opened.models.load(first).nbytes + 5000)
        )  # holds two
        for model_id in (first, second, first, third):
            cache.get(model_id)

        assert cache.peek(first) is not None
        assert cache.peek(second) is None
        assert cache.peek(third) is not None

    def test_a_model_too_large_to_keep_is_still_served(self, client, fit, opened):
        model_id, cache = fit(client), ModelCache(opened, max_bytes=10)
        assert cache.get(model_id).model.n_samples == 30
        assert cache.peek(model_id) is None

    def test_simultaneous_requests_share_one_load(self, client, fit, opened):
        model_id, cache = fit(client), ModelCache(opened, max_bytes=10**6)
        with ThreadPoolExecutor(8) as pool:
            first, *others = pool.map(cache.get, [model_id] * 8)
        assert all(model is first for model in others)
