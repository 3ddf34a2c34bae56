"""Time the upload of a 100 MB CSV beside the parsing library alone, on the same bytes."""

import io
import os
import socket
import subprocess
import sys
import tempfile
import time
import timeit
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from http.client import HTTPConnection

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import csv

SHAPE = (48_000, 200)
RUNS = 5


def make_csv(n_rows: int, n_columns: int) -> bytes:
    columns = np.random.default_rng(0).normal(size=(n_columns, n_rows)).round(7)
    file = io.BytesIO()
    csv.write_csv(pa.table(list(columns), [f"x{number}" for number in range(n_columns)]), file)
    return file.getvalue()


def request(port: int, method: str, path: str, body: bytes | None = None) -> int:
    with closing(HTTPConnection("127.0.0.1", port)) as connection:
        connection.request(method, path, body)
        response = connection.getresponse()
        response.read()
        return response.status


@contextmanager
def running_service() -> Iterator[int]:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    command = [sys.executable, "-m", "pcr_service", "serve", "--port", str(port)]
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with (
        tempfile.TemporaryDirectory() as store,
        subprocess.Popen(command, env=os.environ | {"PCR_STORE": store}, **quiet) as server,  # noqa: S603
    ):
        try:
            while server.poll() is None:
                with suppress(ConnectionError):
                    request(port, "GET", "/health/ready")
                    break
                time.sleep(0.1)
            yield port
        finally:
            server.terminate()


def best_seconds(*jobs: Callable[[], object]) -> list[float]:
    """The jobs take turns, so that a busy moment does not fall on one alone."""
    rounds = [[timeit.timeit(job, number=1) for job in jobs] for _ in range(RUNS)]
    return np.min(rounds, axis=0).tolist()


def compare(port: int, n_rows: int, n_columns: int) -> None:
    data = make_csv(n_rows, n_columns)

    def upload() -> None:
        if (status := request(port, "POST", "/datasets", data)) != 201:
            sys.exit(f"The upload was answered with {status}.")

    parsers = {
        "pyarrow.csv.read_csv, which we use": lambda: csv.read_csv(pa.BufferReader(data)),
        "pyarrow.csv.read_csv, one thread": lambda: csv.read_csv(
            pa.BufferReader(data), csv.ReadOptions(use_threads=False)
        ),
        "pandas.read_csv": lambda: pd.read_csv(io.BytesIO(data)),
    }
    ours, *theirs = best_seconds(upload, *parsers.values())
    print(f"upload: {n_rows:,} × {n_columns:,}, {len(data) / 1e6:.0f} MB")
    print(f"  {'POST /datasets, until it is on disk':<50}{ours * 1e3:>10,.0f} ms")
    for name, seconds in zip(parsers, theirs, strict=True):
        print(f"  {name:<50}{seconds * 1e3:>10,.0f} ms  ours takes {ours / seconds:.1f}×")


def main() -> None:
    with running_service() as port:
        compare(port, *SHAPE)


if __name__ == "__main__":
    main()
