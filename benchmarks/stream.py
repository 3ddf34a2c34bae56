"""Fit 5 million × 100 from Parquet through the service, and watch its resident memory."""

import json
import os
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from http.client import HTTPConnection
from pathlib import Path

import numpy as np
import psutil
import pyarrow as pa
import pyarrow.parquet as pq

from benchmarks.servers import running_service

N_ROWS, N_FEATURES = 5_000_000, 100
GROUP_ROWS = 1_000_000  # about PyArrow's default, and 800 MB: far too much to read whole
LIMIT_BYTES = 10**9
NOISE = 1.0


def write_files(folder: Path) -> np.ndarray:
    """Returns the true coefficients."""
    rng = np.random.default_rng(0)
    spreads = np.geomspace(10, 1, N_FEATURES)[:, None]
    coefficients = rng.normal(size=N_FEATURES)
    names = [*(f"x{number}" for number in range(N_FEATURES)), "y"]
    for part in range(N_ROWS // GROUP_ROWS):
        columns = rng.standard_normal((N_FEATURES, GROUP_ROWS))
        columns *= spreads
        y = coefficients @ columns + rng.normal(scale=NOISE, size=GROUP_ROWS)
        pq.write_table(pa.table([*columns, y], names), folder / f"part-{part}.parquet")
    return coefficients


def fit(port: int, folder: Path) -> dict:
    body = json.dumps({"files": {"paths": [str(folder)], "targets": ["y"]}})
    with closing(HTTPConnection("127.0.0.1", port)) as connection:
        connection.request("POST", "/fit", body, {"Content-Type": "application/json"})
        response = connection.getresponse()
        if response.status != 201:
            sys.exit(response.read().decode())
        return json.load(response)


def resident_bytes() -> int:
    """Of the server and every process under it. Pages that they share count once for each."""
    total = 0
    for process in psutil.Process().children(recursive=True):
        with suppress(psutil.NoSuchProcess):
            total += process.memory_info().rss
    return total


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        truth = write_files(folder)
        size = sum(file.stat().st_size for file in folder.iterdir())
        os.environ["PCR_DATA_ROOTS"] = name
        with running_service() as server, ThreadPoolExecutor(1) as pool:
            idle = peak = resident_bytes()
            start = time.perf_counter()
            answer = pool.submit(fit, server.port, folder)
            while not answer.done():
                peak = max(peak, resident_bytes())
                time.sleep(0.02)
            seconds, summary = time.perf_counter() - start, answer.result()

    result = summary["targets"]["y"]
    error = np.abs(result["coefficients"] - truth).max()
    print(f"stream: {summary['n_samples']:,} × {N_FEATURES}, {size / 1e9:.1f} GB of Parquet")
    print(f"  POST /fit with 10-fold CV: {seconds:.1f} s, {summary['n_components']} components")
    print(f"  resident memory of all processes: {peak / 1e6:.0f} MB, {idle / 1e6:.0f} MB when idle")
    print(
        f"  cv_error {result['cv_error']:.4f} on noise of {NOISE}; coefficients within {error:.4f}"
    )
    if peak >= LIMIT_BYTES:
        sys.exit(f"That is over {LIMIT_BYTES / 1e9:g} GB.")


if __name__ == "__main__":
    main()
