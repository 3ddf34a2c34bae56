"""Time a one-row /predict while heavy work runs beside it, and a light /fit on its own."""

import json
import time
import timeit
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from http.client import HTTPConnection

import numpy as np

from benchmarks.servers import call, running_service

SECONDS = 6
# Sent on a schedule and timed from when each was due, so that a stall counts for all it delays.
PREDICTIONS_PER_SECOND = 200
HEAVY_FITS = {
    "kernel, 1,200 × 20": (1_200, 20, {"method": {"kind": "kernel", "gamma": 0.05}}),
    "linear, 5,000 × 1,000": (5_000, 1_000, {}),
}


def fit_body(n_rows: int, n_features: int, options: dict[str, object]) -> bytes:
    rng = np.random.default_rng(0)
    factors = rng.normal(size=(n_rows, 5))
    X = factors @ rng.normal(size=(5, n_features)) + rng.normal(size=(n_rows, n_features))
    y = factors.sum(axis=1) + rng.normal(size=n_rows)
    return json.dumps({"X": X.tolist(), "y": y.tolist(), **options}).encode()


def latencies(predict: Callable[[], object], is_over: Callable[[], bool]) -> list[float]:
    seconds, due = [], time.perf_counter()
    while not is_over():
        due += 1 / PREDICTIONS_PER_SECOND
        time.sleep(max(0, due - time.perf_counter()))
        predict()
        seconds.append(time.perf_counter() - due)
    return seconds


def keep_calling(port: int, path: str, body: bytes | None) -> None:
    end = time.monotonic() + SECONDS
    with closing(HTTPConnection("127.0.0.1", port)) as connection:
        while time.monotonic() < end:
            call(connection, path, body)


def show(name: str, seconds: list[float]) -> None:
    median, p99, most = np.percentile(seconds, [50, 99, 100]) * 1e3
    print(f"  {name:<50}median {median:>5.1f}  p99 {p99:>5.1f}  max {most:>5.1f} ms", flush=True)


def main() -> None:
    light = fit_body(60, 401, {})
    heavy = {name: fit_body(*shape) for name, shape in HEAVY_FITS.items()}
    with (
        running_service() as server,
        closing(HTTPConnection("127.0.0.1", server.port)) as connection,
        ThreadPoolExecutor(1) as beside,
    ):
        model_id = json.loads(call(connection, "/fit", light))["model_id"]
        row = json.dumps({"model_id": model_id, "X": [[0.5] * 401]}).encode()

        def predict() -> None:
            call(connection, "/predict", row)

        print("busy: latency over HTTP")
        show(
            "/fit, 60 × 401",
            timeit.repeat(lambda: call(connection, "/fit", light), number=1, repeat=50),
        )
        show("/predict alone", latencies(predict, beside.submit(time.sleep, SECONDS).done))
        work = {
            f"{name}, {len(body) / 1e6:.1f} MB": ("/fit", body) for name, body in heavy.items()
        } | {"reports": (f"/models/{model_id}/report", None)}
        for name, (path, body) in work.items():
            calls = beside.submit(keep_calling, server.port, path, body)
            show(f"/predict beside {name}", latencies(predict, calls.done))
            calls.result()


if __name__ == "__main__":
    main()
