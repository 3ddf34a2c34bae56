"""The bucket hangs, dies or is misnamed, and replicas are killed while they write."""

import re
import signal
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress

import httpx
import pytest

from pcr_service.errors import ConfigurationError, StoreUnavailableError
from pcr_service.settings import Settings
from pcr_service.storage.bucket import BucketBlobs
from pcr_service.storage.opening import open_store


@contextmanager
def hung(seaweed):
    seaweed.send(signal.SIGSTOP)
    try:
        yield
    finally:
        seaweed.send(signal.SIGCONT)


@contextmanager
def dead(seaweed):
    seaweed.kill()
    try:
        yield
    finally:
        seaweed.start()


@pytest.fixture
def writing(fit, eventually):
    """Fits models of different heights until a fault ends it, and notes the acknowledged ones."""

    @contextmanager
    def writing(client):
        acknowledged, heights = {}, iter(range(900))

        def fit_until_refused():
            with suppress(httpx.HTTPError):
                for height in heights:
                    acknowledged[fit(client, height)] = height

        with ThreadPoolExecutor(2) as pool:
            writers = [pool.submit(fit_until_refused) for _ in range(2)]
            eventually(lambda: len(acknowledged) >= 8 or all(w.done() for w in writers))
            assert len(acknowledged) >= 8
            yield acknowledged
        for writer in writers:
            writer.result()

    return writing


@pytest.fixture
def require_intact(height_of):
    def require_intact(client, acknowledged):
        page = client.get("/models", params={"limit": 1000}).raise_for_status().json()
        listed = [entry["model_id"] for entry in page["models"]]
        heights = {model_id: height_of(client, model_id) for model_id in listed}
        assert heights.items() >= acknowledged.items()
        assert all(isinstance(height, float) for height in heights.values())
        assert not page["damaged"]

    return require_intact


def test_a_replica_killed_while_writing_loses_nothing(replicas, writing, require_intact):
    killed, survivor = replicas
    with writing(killed.client) as acknowledged:
        killed.kill()
    require_intact(survivor.client, acknowledged)


@pytest.mark.parametrize("outage", [hung, dead])
def test_an_outage(
    outage, seaweed, replicas, line, fit, height_of, writing, require_intact, eventually
):
    writer, reader = (replica.client for replica in replicas)
    loaded, cold = fit(writer, -1), fit(writer, -2)
    writer.put("/aliases/live", json={"model_id": loaded}).raise_for_status()
    assert height_of(reader, "live") == -1

    with ExitStack() as during:
        with writing(writer) as acknowledged:
            during.enter_context(outage(seaweed))
        for response in (
            reader.get("/models"),
            reader.get(f"/models/{cold}"),
            reader.post("/fit", json=line(0)),
            reader.delete("/aliases/live"),
        ):
            assert (response.status_code, response.json()["code"]) == (503, "store_unavailable")
            assert height_of(reader, "live") == height_of(reader, loaded) == -1
        assert height_of(reader, cold) == "store_unavailable"
        assert reader.get("/health/ready").status_code == 200
        assert re.search(
            r"^pcr_store_faults_total\S* [1-9]", reader.get("/metrics").text, re.MULTILINE
        )

    def recovered():
        height = height_of(reader, cold)
        assert height in {-2, "store_unavailable"}
        return height == -2

    eventually(recovered)
    eventually(seaweed.takes_writes)
    require_intact(reader, acknowledged | {fit(writer, -3): -3})


def test_a_replica_starts_during_an_outage(seaweed, launch, fit, eventually):
    with hung(seaweed):
        replica = launch()
        eventually(lambda: replica.answers("live"))
        assert replica.client.get("/health/ready").status_code == 503
    eventually(replica.answers)
    fit(replica.client)


@pytest.mark.parametrize("fault", ["bucket", "key"])
def test_a_wrong_bucket_or_key_is_not_an_empty_store(store_url, monkeypatch, fault):
    if fault == "key":
        monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "wrong")
    for read in (BucketBlobs.get, BucketBlobs.exists, BucketBlobs.keys):
        blobs = BucketBlobs("s3://no-such-bucket" if fault == "bucket" else store_url)
        with pytest.raises(StoreUnavailableError):
            read(blobs, "catalog")
        assert not blobs.reached


def test_a_bucket_needs_a_signing_key(store_url):
    with pytest.raises(ConfigurationError, match="PCR_SIGNING_KEYS"):
        open_store(Settings(store=store_url))
