"""Time files through HTTP beside pandas and scikit-learn, which get the same bytes in memory.

Name some of `FILES` to time only those. Our uploads and fits end on disk; the peer stores nothing.
"""

import io
import json
import sys
import timeit
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from http.client import HTTPConnection

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import csv
from sklearn.decomposition import PCA
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LinearRegression
from sklearn.pipeline import Pipeline, make_pipeline

from benchmarks.measure import TOLERANCE
from benchmarks.servers import call, running_service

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


def compare(work: str, ours: Callable[[], object], theirs: Callable[[], object]) -> None:
    """The two take turns, so that a busy moment does not fall on one alone."""
    rounds = [[timeit.timeit(job, number=1) for job in (ours, theirs)] for _ in range(RUNS)]
    our_ms, their_ms = 1e3 * np.min(rounds, axis=0)
    print(
        f"  {work:<34}{our_ms:>8,.0f} ms{their_ms:>8,.0f} ms   ours takes {our_ms / their_ms:.1f}×"
    )


def time_file(connection: HTTPConnection, name: str) -> None:
    file = FILES[name]
    data = file.make()
    ours, peer = Ours(connection, file, data), Peer(file, data)
    print(f"{name}: {file.n_rows:,} × {file.n_columns:,}, {len(data) / 1e6:.1f} MB")
    compare("upload, beside pandas' reader", ours.read, peer.read)
    if name == "tall":
        compare("upload, beside pyarrow's", ours.read, lambda: csv.read_csv(pa.BufferReader(data)))
    compare("fit", ours.fit, peer.fit)
    compare("predict a file", ours.predict, peer.predict)
    got, expected = (pd.read_csv(io.StringIO(side.predict()))["y"] for side in (ours, peer))
    np.testing.assert_allclose(got, expected, atol=TOLERANCE * expected.std())


def main() -> None:
    with running_service() as server:
        for name in sys.argv[1:] or FILES:
            with closing(HTTPConnection("127.0.0.1", server.port)) as connection:
                time_file(connection, name)


if __name__ == "__main__":
    main()
