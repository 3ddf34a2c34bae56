"""Time files through HTTP beside pandas and scikit-learn, which get the same bytes in memory.

Name some of `FILES` to time only those. One peer stores nothing. The other syncs its frame and its
model to disk, as we do, and loads the frame to fit, as we do with a dataset that is not in memory.
"""

import io
import json
import os
import pickle
import socket
import sys
import tempfile
import time
import timeit
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from http.client import HTTPConnection
from pathlib import Path
from typing import BinaryIO

import joblib
import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import csv
from sklearn.decomposition import PCA
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LinearRegression
from sklearn.pipeline import Pipeline, make_pipeline

from benchmarks.measure import BLAS_SPINS, TOLERANCE
from benchmarks.servers import call, running_service
from pcr_service.tables.formats.delimited import split_fields

RUNS = 3
N_COMPONENTS = 5


def write_csv(frame: pd.DataFrame, file: io.BytesIO) -> None:
    """As `to_csv` would, in a tenth of the time."""
    options = csv.WriteOptions(quoting_style="none", quoting_header="none")
    csv.write_csv(pa.Table.from_pandas(frame), file, options)


@dataclass(frozen=True)
class File:
    n_rows: int
    n_columns: int
    is_mixed: bool = False
    """With row labels, a text factor, and gaps in 2% of the cells."""
    write: Callable[[pd.DataFrame, io.BytesIO], None] = write_csv
    read: Callable[[io.BytesIO], pd.DataFrame] = pd.read_csv

    def make(self) -> bytes:
        rng = np.random.default_rng(0)
        scores = rng.normal(size=(self.n_rows, N_COMPONENTS))
        X = scores @ rng.normal(size=(N_COMPONENTS, self.n_columns))
        X += rng.normal(scale=0.1, size=X.shape)
        frame = pd.DataFrame(X.round(7)).add_prefix("x")
        if self.is_mixed:
            frame = frame.mask(rng.random(X.shape) < 0.02).assign(
                name=[f"s{row}" for row in range(self.n_rows)],
                site=rng.choice(["north", "south", "east"], self.n_rows),
            )
        self.write(frame.assign(y=scores.sum(axis=1).round(4)), file := io.BytesIO())
        return file.getvalue()


FILES = {
    "small": File(60, 400),
    "tall": File(48_000, 200),
    "wide": File(200, 20_000),
    "mixed": File(500_000, 10, is_mixed=True),
    "parquet": File(48_000, 200, write=pd.DataFrame.to_parquet, read=pd.read_parquet),
    "xlsx": File(
        2_000,
        200,
        write=partial(pd.DataFrame.to_excel, index=False),
        read=partial(pd.read_excel, engine="calamine"),
    ),
}


class Ours:
    def __init__(self, connection: HTTPConnection, file: File, data: bytes) -> None:
        self._call, self._data = partial(call, connection), data
        self._steps = [{"step": "impute"}] if file.is_mixed else []

    def read(self) -> None:
        self._dataset_id = json.loads(self._call("/datasets", self._data))["dataset_id"]

    def fit(self) -> None:
        dataset = {"id": self._dataset_id, "targets": ["y"]}
        body = {"dataset": dataset, "n_components": N_COMPONENTS, "preprocessing": self._steps}
        self._model_id = json.loads(self._call("/fit", json.dumps(body).encode()))["model_id"]

    def predict(self) -> str:
        return self._call(f"/models/{self._model_id}/predict-table", self._data).decode()


class Peer:
    def __init__(self, file: File, data: bytes) -> None:
        self._file, self._data = file, data

    def read(self) -> None:
        frame = self._file.read(io.BytesIO(self._data))
        self._frame = frame.set_index("name") if self._file.is_mixed else frame

    def fit(self) -> None:
        steps = [SimpleImputer()] if self._file.is_mixed else []
        self._model: Pipeline = make_pipeline(*steps, PCA(N_COMPONENTS), LinearRegression())
        self._model.fit(self._features(), self._frame["y"])

    def predict(self) -> str:
        self.read()
        answer = pd.DataFrame({"y": self._model.predict(self._features())}, self._frame.index)
        return answer.to_csv(index=self._file.is_mixed)

    def _features(self) -> np.ndarray:
        features = self._frame.drop(columns="y")
        return (pd.get_dummies(features) if self._file.is_mixed else features).to_numpy(float)


class StoringPeer(Peer):
    """A pickle is the quickest form for a frame: a copy of its memory, with no checksums."""

    def __init__(self, file: File, data: bytes, folder: Path) -> None:
        super().__init__(file, data)
        self._folder = folder

    def read(self) -> None:
        super().read()
        self._stored = store(self._folder, partial(pickle.dump, self._frame, protocol=5))

    def fit(self) -> None:
        self._frame = pd.read_pickle(self._stored)  # noqa: S301
        super().fit()
        store(self._folder, partial(joblib.dump, self._model))


def store(folder: Path, write: Callable[[BinaryIO], object]) -> str:
    with tempfile.NamedTemporaryFile(dir=folder, delete=False) as file:
        write(file)
        file.flush()
        os.fsync(file)
    return file.name


def send_over_loopback(data: bytes) -> None:
    """With no HTTP, into new memory."""
    with (
        socket.create_server(("127.0.0.1", 0)) as listener,
        socket.create_connection(listener.getsockname()) as sender,
        listener.accept()[0] as receiver,
        ThreadPoolExecutor(1) as pool,
    ):
        pool.submit(sender.sendall, data)
        receiver.recv_into(np.empty(len(data), np.uint8), 0, socket.MSG_WAITALL)


def time_in_turns(work: str, jobs: dict[str, Callable[[], object]]) -> None:
    """They take turns, so that a busy moment does not fall on one alone."""
    idle = partial(time.sleep, BLAS_SPINS)
    rounds = [[timeit.timeit(job, idle, number=1) for job in jobs.values()] for _ in range(RUNS)]
    best = zip(jobs, 1e3 * np.min(rounds, axis=0), strict=True)
    print(f"  {work:<20}" + "".join(f"{ms:>7,.0f} ms {name:<15}" for name, ms in best).rstrip())


def time_file(name: str, port: int, forgetful_port: int, folder: Path) -> None:
    file = FILES[name]
    data, numbers = file.make(), np.ones((file.n_rows, file.n_columns))
    peer, storing = Peer(file, data), StoringPeer(file, data, folder)
    print(f"{name}: {file.n_rows:,} × {file.n_columns:,}, {len(data) / 1e6:.1f} MB")
    with (
        closing(HTTPConnection("127.0.0.1", port)) as connection,
        closing(HTTPConnection("127.0.0.1", forgetful_port)) as other,
    ):
        ours, forgetful = Ours(connection, file, data), Ours(other, file, data)
        time_in_turns(
            "upload", {"ours": ours.read, "peer": peer.read, "storing peer": storing.read}
        )
        time_in_turns("fit", {"ours": ours.fit, "peer": peer.fit})
        forgetful.read()
        time_in_turns("fit from disk", {"ours": forgetful.fit, "storing peer": storing.fit})
        time_in_turns("predict a file", {"ours": ours.predict, "peer": peer.predict})
        got, expected = (pd.read_csv(io.StringIO(side.predict()))["y"] for side in (ours, peer))
    np.testing.assert_allclose(got, expected, atol=TOLERANCE * expected.std())
    floors = {
        "receive": partial(send_over_loopback, data),
        "write and sync": partial(store, folder, lambda sink: sink.write(numbers)),
    }
    if file.write is write_csv:
        width = 1 + data.count(b",", 0, data.index(b"\n"))
        floors["split as text"] = partial(split_fields, data, "utf_8", ",", width)
    time_in_turns("floors of an upload", floors)


def main() -> None:
    for name in sys.argv[1:] or FILES:
        with (
            running_service() as server,
            running_service(PCR_DATASET_CACHE_BYTES="0") as forgetful,
            tempfile.TemporaryDirectory() as folder,
        ):
            time_file(name, server.port, forgetful.port, Path(folder))


if __name__ == "__main__":
    main()
