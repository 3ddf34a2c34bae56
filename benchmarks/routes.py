"""Time whole requests beside the core alone, and beside glue: json, NumPy and scikit-learn.

The glue runs in this process, so it pays for no HTTP and stores nothing.
"""

import json
import sys
import time
import timeit
from collections.abc import Callable
from contextlib import closing
from http.client import HTTPConnection

import numpy as np
from threadpoolctl import threadpool_limits

import pcr_core
from benchmarks.data import make_problem
from benchmarks.measure import TOLERANCE
from benchmarks.peers import Peer, kernel_pca, pca
from benchmarks.servers import call, running_service

OPTIONS = {"max_components": 20, "cv": {"scheme": "kfold", "folds": 10}}
SPEC = pcr_core.FitSpec(**OPTIONS)
REPEATS = 3
POLL_SECONDS = 0.005
# Two usual shapes, and ten times each in rows or in columns, with the solver that suits it.
SHAPES = {
    (60, 401): kernel_pca("linear", "dense"),
    (600, 401): pca("arpack"),
    (60, 4_010): kernel_pca("linear", "dense"),
    (2_000, 100): pca("covariance_eigh"),
    (20_000, 100): pca("covariance_eigh"),
}


def best_ms(work: Callable[[], object]) -> float:
    return 1e3 * min(timeit.repeat(work, number=1, repeat=REPEATS))


def show(name: str, request: Callable, core: Callable, glue: Callable) -> None:
    ours, alone = best_ms(request), best_ms(core)
    with threadpool_limits(1, user_api="blas"):  # as good as two at these sizes, or better
        theirs = best_ms(glue)
    times = f"{ours:7.1f} ms  core {alone:6.1f} ms  glue {theirs:7.1f} ms"
    print(f"  {name:<22}{times}  ratio {theirs / ours:4.1f}×", flush=True)


def run_job(connection: HTTPConnection, body: bytes) -> None:
    job = json.loads(call(connection, "/jobs", body))
    while not job["finished_at"]:
        time.sleep(POLL_SECONDS)
        job = json.loads(call(connection, f"/jobs/{job['job_id']}"))
    if job["error"]:
        sys.exit(f"A job failed: {job['error']}")


def run_shape(connection: HTTPConnection, shape: tuple[int, int], peer: Peer) -> None:
    problem = make_problem(*shape)
    X, y = problem.X, problem.y
    training = json.dumps({"X": X.tolist(), "y": y.tolist(), **OPTIONS}).encode()
    model_id = json.loads(call(connection, "/fit", training))["model_id"]
    rows = json.dumps({"model_id": model_id, "X": X.tolist(), "interval": 0.9}).encode()
    model, peer_model = pcr_core.fit(X, y, SPEC), peer.fit(X, y, SPEC)

    def fit_alone() -> None:
        pcr_core.fit(X, y, SPEC)

    def fit_glue() -> None:
        body = json.loads(training)
        peer.fit(np.array(body["X"]), np.array(body["y"]), SPEC)

    def predict_glue() -> str:
        return json.dumps(peer_model.predict(np.array(json.loads(rows)["X"])).tolist())

    def predict() -> bytes:
        return call(connection, "/predict", rows)

    answer = json.loads(predict())["predictions"]["y"]
    if np.abs(answer - peer_model.predict(X)).max() > TOLERANCE * y.std(ddof=1):
        sys.exit("Answers disagree.")
    print(f"{shape[0]:,} × {shape[1]:,}, {len(training) / 1e6:.1f} MB of JSON")
    show("/fit", lambda: call(connection, "/fit", training), fit_alone, fit_glue)
    show("/jobs, until done", lambda: run_job(connection, training), fit_alone, fit_glue)
    show("/predict, intervals", predict, lambda: model.interval(X, 0.9), predict_glue)
    report = best_ms(lambda: call(connection, f"/models/{model_id}/report"))
    print(f"  {'report':<22}{report:7.1f} ms", flush=True)


def main() -> None:
    with (
        running_service() as server,
        closing(HTTPConnection("127.0.0.1", server.port)) as connection,
    ):
        for shape, peer in SHAPES.items():
            run_shape(connection, shape, peer)


if __name__ == "__main__":
    main()
