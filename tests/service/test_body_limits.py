"""Bodies are bounded in size, in memory and in time, on every route."""

import json
import socket
from contextlib import contextmanager

import pytest

from pcr_service.api.middleware import body_limits

MEGABYTE = 2**20


@contextmanager
def unfinished_post(client, path, declared, sent=b""):
    """Yields the stream of the answer, while the rest of the body is still to come."""
    head = f"POST {path} HTTP/1.1\r\nHost: localhost\r\nContent-Length: {declared}\r\n\r\n"
    with socket.create_connection(("127.0.0.1", client.base_url.port), timeout=60) as connection:
        connection.sendall(head.encode() + sent)
        with connection.makefile("rb") as answer:
            yield answer


@pytest.mark.parametrize("path", ["/predict", "/fit", "/datasets", "/models/a/predict-table"])
def test_too_large_a_body_is_refused_on_any_route(serve, problem, path):
    client = serve(max_body_bytes=1000)
    with unfinished_post(client, path, declared=10**12) as answer:
        assert b" 413 " in answer.readline()
    problem(client.post(path, content=iter([b" " * 600] * 2)), 413, "body_too_large")


def test_json_is_judged_by_the_memory_that_parsing_takes(serve, fit, training, problem):
    client = serve(body_memory_bytes=4 * MEGABYTE)
    padded = json.dumps({"model_id": fit(client), "X": training["X"]}).ljust(MEGABYTE)
    assert client.post("/predict", content=padded).status_code == 200

    for body in (b"[" + b"[]," * 100_000 + b"[]]", b" " * 3 * MEGABYTE):
        refusal = problem(client.post("/predict", content=body), 413, "body_too_large")
        assert "PCR_BODY_MEMORY_BYTES" in refusal["detail"]


def test_large_bodies_share_a_budget_that_small_ones_pass(serve, fit, problem, eventually):
    client = serve(body_memory_bytes=4 * MEGABYTE)

    def send_large():
        return client.post("/fit", content=b" " * MEGABYTE)

    with unfinished_post(client, "/fit", declared=2 * MEGABYTE, sent=b" " * (MEGABYTE // 2 * 3)):
        for _ in range(20):  # turns of the server's loop, in which it takes in what was sent
            client.get("/health/live")
        problem(send_large(), 503, "too_many_bodies")
        fit(client)
    eventually(lambda: send_large().status_code == 400)


@pytest.mark.parametrize(("path", "declared"), [("/datasets", MEGABYTE), ("/predict", 100)])
def test_a_stalled_sender_is_given_up(client, monkeypatch, path, declared):
    monkeypatch.setattr(body_limits, "LONGEST_PAUSE_SECONDS", 0.01)
    with unfinished_post(client, path, declared, sent=b"a,b") as answer:
        assert b" 408 " in answer.readline()


def test_a_small_body_that_has_arrived_needs_no_timer(client, monkeypatch):
    monkeypatch.delattr(body_limits, "_soon")
    with unfinished_post(client, "/predict", declared=2, sent=b"{}") as answer:
        assert b" 422 " in answer.readline()
