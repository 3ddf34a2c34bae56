"""`pcr-service serve` as a process: starting, stopping, being killed, and several workers."""

import os
import resource
import signal
import socket
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial

import httpx
import psutil
import pytest

from pcr_service.cli import main


def test_a_model_survives_a_restart(launch, store, fit, predict):
    server = launch()
    assert f"{server.url}/docs" in server.startup_line
    assert str(store.resolve()) in server.startup_line
    model_id = fit(server.client)
    before = predict(server.client, model_id).raise_for_status().json()

    server.stop(signal.SIGTERM)

    assert predict(launch().client, model_id).json() == before


def test_every_acknowledged_model_survives_kill_9(launch, fit, predict, eventually):
    server, acknowledged = launch(), []

    def fit_until_killed():
        with suppress(httpx.TransportError):
            while True:
                acknowledged.append(fit(server.client))

    with ThreadPoolExecutor(3) as pool:
        writers = [pool.submit(fit_until_killed) for _ in range(3)]
        try:
            eventually(lambda: len(acknowledged) >= 10)
        finally:
            server.stop(signal.SIGKILL)
    for writer in writers:
        writer.result()

    client = launch().client
    page = client.get("/models", params={"limit": 1000}).json()
    listed = {entry["model_id"] for entry in page["models"]}
    assert listed >= set(acknowledged)
    assert not page["damaged"]
    assert {predict(client, model_id).status_code for model_id in listed} == {200}


def test_workers_share_models_and_deletions(launch, fit, predict, eventually):
    client = launch("--workers", "2").client
    client.headers["connection"] = "close"  # so that any worker may take the next request
    model_id = fit(client)

    def statuses():
        return {predict(client, model_id).status_code for _ in range(30)}

    assert statuses() == {200}
    client.delete(f"/models/{model_id}")
    eventually(lambda: statuses() == {404})


def test_workers_free_the_port_when_their_parent_is_killed(launch, eventually):
    server = launch("--workers", "2")

    def is_closed():
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", server.client.base_url.port)) != 0

    os.kill(server.pid, signal.SIGKILL)
    eventually(is_closed)


def test_an_upload_leaves_a_capped_address_space_to_the_fits(launch, fit, monkeypatch):
    cap = partial(resource.setrlimit, resource.RLIMIT_AS, (2 * 2**30, 2 * 2**30))
    monkeypatch.setattr(subprocess, "Popen", partial(subprocess.Popen, preexec_fn=cap))
    server = launch()
    before = psutil.Process(server.pid).memory_info().vms
    server.client.post("/datasets", content="a,b,y\n1,2,3\n2,1,4\n3,5,1\n").raise_for_status()
    assert psutil.Process(server.pid).memory_info().vms - before < 2**28
    with ThreadPoolExecutor(20) as pool:
        assert len(set(pool.map(fit, [server.client] * 40))) == 40


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("PCR_MAX_BODY_BYTES", "lots"),
        ("PCR_MAX_BODY_BYTES", "0"),
        ("PCR_MAX_CONCURRENT_FITS", "0"),
        ("PCR_STORE", "ftp://127.0.0.1/models"),
        ("PCR_STORE", __file__),
        ("PCR_ROOT_PATH", "/models"),
        ("PCR_ROOT_PATH", "https://example.org/pcr"),
        ("PCR_ROOT_PATH", "/a/../b"),
        ("PCR_ALLOWED_HOSTS", "https://example.org"),
        ("PCR_LOG_LEVEL", "loud"),
    ],
    ids=lambda text: text[-24:],
)
def test_a_bad_setting_stops_the_start_by_name(monkeypatch, tmp_path, name, value):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv(name, value)
    with pytest.raises(SystemExit, match=name):
        main(["serve"])


def test_a_port_in_use_stops_the_start_before_it_is_announced(monkeypatch, tmp_path, capsys):
    monkeypatch.chdir(tmp_path)
    with socket.create_server(("127.0.0.1", 0)) as holder:
        port = holder.getsockname()[1]
        with pytest.raises(SystemExit, match=f"Port {port} is in use"):
            main(["serve", "--port", str(port)])
    assert not capsys.readouterr().out
