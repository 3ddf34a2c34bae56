"""Time predictions over HTTP beside MLServer, one worker each. Needs wrk."""

import argparse
import json
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass, field
from http.client import HTTPConnection
from pathlib import Path
from typing import NamedTuple

import numpy as np
import psutil

from benchmarks.data import make_problem
from benchmarks.measure import TOLERANCE
from benchmarks.mlserver_peer import INFER_PATH, folded_pcr, running_mlserver
from benchmarks.servers import Server, running_service

N_FEATURES, N_COMPONENTS, BATCH_ROWS = 100, 10, 10_000
ROUNDS = 3
CONNECTIONS, LOAD_SECONDS = 16, 2
BATCHES_IN_A_ROUND = 3
JSON_LENGTH = "Inference-Header-Content-Length"


@dataclass(frozen=True)
class Call:
    server: Server
    path: str
    body: bytes
    headers: dict[str, str] = field(default_factory=lambda: {"Content-Type": "application/json"})

    def send(self) -> tuple[bytes, bytes]:
        """The answer's JSON, and any binary data after it."""
        with closing(HTTPConnection("127.0.0.1", self.server.port)) as connection:
            connection.request("POST", self.path, self.body, self.headers)
            response = connection.getresponse()
            answer = response.read()
        if response.status >= 300:
            sys.exit(f"{self.path} was answered with {response.status}: {answer[:500]!r}")
        length = int(response.getheader(JSON_LENGTH, len(answer)))
        return answer[:length], answer[length:]

    def predictions(self) -> np.ndarray:
        text, binary = self.send()
        if binary:
            return np.frombuffer(binary, "<f8")
        answer = json.loads(text)
        is_ours = "predictions" in answer
        return np.array(answer["predictions"]["y"] if is_ours else answer["outputs"][0]["data"])


class Cost(NamedTuple):
    """Seconds for each request."""

    wall: float
    cpu: float


# Sends a call many times, and returns how many and the seconds that they took.
Load = Callable[[Call], tuple[int, float]]


def encode(document: object) -> bytes:
    return json.dumps(document, separators=(",", ":")).encode()


def calls_for(X: np.ndarray, peer: Server, ours: Server, model_id: str) -> dict[str, Call]:
    """The same rows in each form. The peer's is first; it takes no binary tensors over REST."""
    tensor = {"name": "X", "shape": X.shape, "datatype": "FP64"}
    as_json = encode({"inputs": [tensor | {"data": X.ravel().tolist()}]})
    head = encode(
        {
            "inputs": [tensor | {"parameters": {"binary_data_size": X.nbytes}}],
            "parameters": {"binary_data_output": True},
        }
    )
    infer, binary = f"/v2/models/{model_id}/infer", head + X.astype("<f8").tobytes()
    return {
        "MLServer, JSON": Call(peer, INFER_PATH, as_json),
        "/predict": Call(ours, "/predict", encode({"model_id": model_id, "X": X.tolist()})),
        "/v2 infer, JSON": Call(ours, infer, as_json),
        "/v2 infer, binary": Call(ours, infer, binary, {JSON_LENGTH: str(len(head))}),
    }


def under_wrk(call: Call) -> tuple[int, float]:
    with tempfile.NamedTemporaryFile() as body:
        body.write(call.body)
        body.flush()
        command = [
            *("wrk", "-t1", f"-c{CONNECTIONS}", f"-d{LOAD_SECONDS}s"),
            *("-s", str(Path(__file__).with_name("post.lua"))),
            *(f"http://127.0.0.1:{call.server.port}{call.path}", "--", body.name),
            *(part for header in call.headers.items() for part in header),
        ]
        report = subprocess.check_output(command, text=True)  # noqa: S603
    count, microseconds, failures = map(int, report.splitlines()[-1].split())
    if failures:
        sys.exit(f"Requests to {call.path} failed:\n{report}")
    return count, microseconds / 1e6


def one_at_a_time(call: Call) -> tuple[int, float]:
    start = time.perf_counter()
    for _ in range(BATCHES_IN_A_ROUND):
        call.send()
    return BATCHES_IN_A_ROUND, time.perf_counter() - start


def measure(call: Call, load: Load) -> Cost:
    process = psutil.Process(call.server.pid)
    before = sum(process.cpu_times()[:2])
    count, seconds = load(call)
    return Cost(seconds / count, (sum(process.cpu_times()[:2]) - before) / count)


def run_row(title: str, calls: dict[str, Call], load: Load, sd: float) -> bool:
    """Print each call's cost beside the first one's. True when all the answers agree."""
    print(title, flush=True)
    answers = [call.predictions() for call in calls.values()]
    # The calls take turns, so that a busy moment does not fall on one alone.
    rounds = [[measure(call, load) for call in calls.values()] for _ in range(ROUNDS)]
    costs = [Cost(*best) for best in np.min(rounds, axis=0)]
    differences = [np.abs(answer - answers[0]).max() / sd for answer in answers]
    for name, cost, difference in zip(calls, costs, differences, strict=True):
        line = f"  {name:<20}{1 / cost.wall:>9,.1f} /s{cost.wall * 1e3:>10.3f} ms"
        line += f"{cost.cpu * 1e3:>10.3f} ms of CPU"
        if cost is not costs[0]:
            verdict = "agrees to" if difference <= TOLERANCE else "DISAGREES by"
            line += f"  ratio {costs[0].wall / cost.wall:5.1f}×  {verdict} {difference:.0e} sd(y)"
        print(line, flush=True)
    return all(difference <= TOLERANCE for difference in differences)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.serving", description=__doc__)
    parser.add_argument("mlserver", type=Path, help="the path of the mlserver command")
    mlserver = parser.parse_args().mlserver
    if not shutil.which("wrk"):
        sys.exit("This benchmark needs wrk, as from `apt-get install wrk`.")

    training, X = make_problem(1_000, N_FEATURES), make_problem(BATCH_ROWS, N_FEATURES).X
    fit = {"X": training.X.tolist(), "y": training.y.tolist(), "n_components": N_COMPONENTS}
    rows = {
        f"one row of {N_FEATURES}, {CONNECTIONS} connections": (X[:1], under_wrk),
        f"{BATCH_ROWS:,} × {N_FEATURES}, one request at a time": (X, one_at_a_time),
    }
    with (
        running_mlserver(mlserver, folded_pcr(training, N_COMPONENTS)) as peer,
        running_service() as ours,
    ):
        model_id = json.loads(Call(ours, "/fit", encode(fit)).send()[0])["model_id"]
        agreed = [
            run_row(title, calls_for(sent, peer, ours, model_id), load, training.y.std(ddof=1))
            for title, (sent, load) in rows.items()
        ]
    if not all(agreed):
        sys.exit("Answers disagree.")


if __name__ == "__main__":
    main()
