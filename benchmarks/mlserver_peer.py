"""MLServer at its best, on loopback, serving scikit-learn's PCR."""

import json
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import joblib
from sklearn.decomposition import PCA
from sklearn.linear_model import LinearRegression

from benchmarks.data import Problem
from benchmarks.servers import Server, free_ports, running

INFER_PATH = "/v2/models/pcr/infer"

_SETTINGS = {
    "host": "127.0.0.1",
    "parallel_workers": 0,
    # Each of these is on by default, and costs time in every request.
    "debug": False,
    "gzip_enabled": False,
    "metrics_endpoint": None,
}
_MODEL_SETTINGS = {"name": "pcr", "implementation": "mlserver_sklearn.SKLearnModel"}


def folded_pcr(problem: Problem, n_components: int) -> LinearRegression:
    """One estimator with the coefficients of both steps: a pipeline would check each row twice."""
    pca = PCA(n_components, svd_solver="full")
    model = LinearRegression().fit(pca.fit_transform(problem.X), problem.y)
    model.coef_ = pca.components_.T @ model.coef_
    model.intercept_ -= pca.mean_ @ model.coef_
    model.n_features_in_ = len(model.coef_)
    return model


@contextmanager
def running_mlserver(command: Path, model: LinearRegression) -> Iterator[Server]:
    ports = dict(zip(("http_port", "grpc_port", "metrics_port"), free_ports(3), strict=True))
    variables = {"SKLEARN_ASSUME_FINITE": "1", "OPENBLAS_NUM_THREADS": "1"}
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        joblib.dump(model, folder / "model.joblib")
        (folder / "settings.json").write_text(json.dumps(_SETTINGS | ports))
        (folder / "model-settings.json").write_text(json.dumps(_MODEL_SETTINGS))
        start = [str(command.absolute()), "start", name]
        with running(
            start, ports["http_port"], "/v2/models/pcr/ready", folder, variables
        ) as server:
            yield server
