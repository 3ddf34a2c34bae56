"""Metrics, logs, readiness, draining and a proxy's prefix."""

import json
import logging
import os
import re
import signal
import socket
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from prometheus_client.parser import text_string_to_metric_families

from pcr_service.runtime import logs, metrics
from pcr_service.use_cases import catalog


def total(client, name, **labels):
    families = text_string_to_metric_families(client.get("/metrics").text)
    samples = (sample for family in families for sample in family.samples)
    return sum(s.value for s in samples if s.name == name and labels.items() <= s.labels.items())


def test_requests_are_counted_by_template_and_strange_ones_together(client):
    def counts():
        return [
            total(client, "pcr_http_requests_total", route="/models/{model_id}", status="404"),
            total(client, "pcr_http_requests_total", route="unmatched", method="other"),
            total(client, "pcr_http_requests_total", route="/predict", status="403"),
            total(client, "pcr_http_request_duration_seconds_count", route="/predict"),
        ]

    before = counts()
    for name in ("private-a", "private-b"):
        client.get(f"/models/{name}")
        client.request("PURGE", f"/{name}")
        client.post("/predict", headers={"Origin": "null"})

    assert counts() == [count + 2 for count in before]
    assert not re.search("private|PURGE", client.get("/metrics").text)


def test_any_worker_reports_the_totals_of_all(launch, eventually):
    client = launch("--workers", "2").client
    client.headers["connection"] = "close"  # so that any worker may take the next request
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(client.get, ["/models"] * 60))

    def totals():
        return {total(client, "pcr_http_requests_total", route="/models") for _ in range(10)}

    eventually(lambda: totals() == {60})


def test_a_dead_worker_keeps_its_counts_and_runs_no_fits(tmp_path, monkeypatch):
    monkeypatch.setenv(metrics.FOLDER_VARIABLE, str(tmp_path))
    work = (
        "from pcr_service.runtime.metrics import *; FITS_RUNNING.inc(); FITS.labels('a', 'b').inc()"
    )
    subprocess.run([sys.executable, "-c", work], check=True)

    text = metrics.render().decode()
    assert 'pcr_fits_total{method="a",outcome="b"} 1.0' in text
    assert "pcr_fits_running 1.0" not in text


@pytest.mark.parametrize("given", [b"", b'a"b', b"a b", b"<b>", b"\xe9", b"a" * 129])
def test_a_callers_request_id_is_kept_only_if_harmless(shared_client, given):
    def answered(request_id):
        return shared_client.get("/x", headers={"X-Request-ID": request_id}).headers["x-request-id"]

    assert answered("trace-1.a_b:2") == "trace-1.a_b:2"
    assert re.fullmatch("[0-9a-f]{32}", answered(given))


@pytest.mark.parametrize("workers", ["1", "2"])
def test_the_log_is_json_with_nothing_that_was_sent(launch, training, monkeypatch, capfd, workers):
    monkeypatch.setenv("PCR_API_KEYS", "private-key")
    server = launch("--workers", workers)
    client = server.client
    client.get("/models", headers={"Authorization": "Bearer private-guess"})
    client.headers["Authorization"] = "Bearer private-key"
    client.post("/fit", json=training | {"feature_names": [f"private{i}" for i in range(4)]})
    client.post("/fit", json={"private": "private"})
    request_id = client.get("/models/private?private=1").headers["x-request-id"]
    server.stop(signal.SIGTERM)

    log = capfd.readouterr().err
    assert "private" not in log
    (entry,) = (e for e in map(json.loads, log.splitlines()) if e.get("request_id") == request_id)
    assert (entry["route"], entry["status"]) == ("/models/{model_id}", 404)
    assert entry["code"] == "model_not_found"


def test_a_failure_is_logged_by_type_and_place_only(client, problem, monkeypatch, caplog):
    def broken(*_, **__):
        logging.getLogger("some.library").warning("cannot draw private")
        raise ValueError("private") from OSError(28, "private")

    monkeypatch.setattr(catalog, "list_models", broken)
    caplog.handler.setFormatter(logs.JsonFormatter())
    response = client.get("/models")

    problem(response, 500, "internal_error")
    assert "private" not in caplog.text + response.text
    entry = json.loads(caplog.text.splitlines()[-1])
    assert entry["request_id"] == response.headers["x-request-id"]
    assert entry["exception"]["type"] == "ValueError"
    assert entry["exception"]["frames"][-1].endswith("in broken")
    assert entry["exception"]["cause"]["errno"] == "ENOSPC"


def test_a_service_is_live_but_not_ready_before_it_reaches_its_store(serve, problem, monkeypatch):
    for name in [name for name in os.environ if name.startswith("AWS_")]:
        monkeypatch.delenv(name)
    with socket.socket() as deaf:  # bound, so that the port is ours, but not listening
        deaf.bind(("127.0.0.1", 0))
        monkeypatch.setenv("AWS_ENDPOINT_URL", f"http://127.0.0.1:{deaf.getsockname()[1]}")
        monkeypatch.setenv("AWS_ALLOW_HTTP", "true")
        monkeypatch.setenv("AWS_ACCESS_KEY_ID", "test")
        monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "test")
        client = serve(store="s3://bucket", signing_keys="k" * 32)

        assert client.get("/health/live").status_code == 200
        problem(client.get("/health/ready"), 503, "store_unavailable")


@pytest.mark.parametrize("workers", ["1", "2"])
def test_sigterm_fails_readiness_and_finishes_requests(
    launch, training, monkeypatch, eventually, workers
):
    monkeypatch.setenv("PCR_DRAIN_SECONDS", "3")
    server = launch("--workers", workers)
    server.client.headers["connection"] = "close"  # a draining server closes idle ones
    has_started, is_closed = threading.Event(), threading.Event()

    def slow_body():
        yield b" "
        has_started.set()
        is_closed.wait()
        yield json.dumps(training).encode()

    def refuses_connections():
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", server.client.base_url.port)) != 0

    with ThreadPoolExecutor(2) as pool:
        fitting = pool.submit(server.client.post, "/fit", content=slow_body())
        try:
            has_started.wait()
            stopping = pool.submit(server.stop, signal.SIGTERM)
            eventually(lambda: server.client.get("/health/ready").json().get("code") == "draining")
            assert server.client.get("/models").status_code == 200
            if workers == "1":  # the workers' parent holds the port until they have exited
                eventually(refuses_connections)
        finally:
            is_closed.set()
    assert fitting.result().status_code == 201
    stopping.result()


@pytest.mark.parametrize("prefix", ["/ml/pcr", ""], ids=["kept", "stripped"])
def test_a_prefix_works_whether_or_not_the_proxy_strips_it(serve, training, prefix):
    client = serve(root_path="ml/pcr/", api_keys="secret")
    for path in ("/health/ready", "/docs/assets/swagger-ui.css"):
        assert client.get(prefix + path).status_code == 200
    assert client.get(prefix or "/").headers["location"] == "/ml/pcr/docs"
    assert "/ml/pcr/openapi.json" in client.get(f"{prefix}/docs").text
    assert client.get(f"{prefix}/openapi.json").json()["servers"] == [{"url": "/ml/pcr"}]
    assert client.get(f"{prefix}/models").status_code == 401

    client.headers["Authorization"] = "Bearer secret"
    model_id = client.post(f"{prefix}/fit", json=training).json()["model_id"]
    request = {"model_id": model_id, "X": training["X"]}
    assert client.post(f"{prefix}/predict", json=request).status_code == 200
    assert "/ml/pcr" not in client.get(f"{prefix}/metrics").text
