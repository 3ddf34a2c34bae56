"""Time the upload of a 100 MB CSV beside the parsing library alone, on the same bytes."""

import io
import sys
import timeit
from collections.abc import Callable

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import csv

from benchmarks.servers import request, running_service

SHAPE = (48_000, 200)
RUNS = 5


def make_csv(n_rows: int, n_columns: int) -> bytes:
    columns = np.random.default_rng(0).normal(size=(n_columns, n_rows)).round(7)
    file = io.BytesIO()
    csv.write_csv(pa.table(list(columns), [f"x{number}" for number in range(n_columns)]), file)
    return file.getvalue()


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
    with running_service() as server:
        compare(server.port, *SHAPE)


if __name__ == "__main__":
    main()
