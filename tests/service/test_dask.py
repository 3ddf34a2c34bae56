"""Streamed fits on a real Dask scheduler, with two worker processes on loopback."""

import socket
import subprocess
import sys
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from distributed import Client

import pcr_core
from pcr_service.errors import UnavailableError
from pcr_service.files import cluster as cluster_module
from pcr_service.files.cluster import dask_runner
from pcr_service.settings import Settings
from pcr_service.tables.selection import ColumnChoice
from pcr_service.use_cases.file_source import Files

PATIENCE_SECONDS = 60
LOOPBACK = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]


@dataclass
class Cluster:
    address: str
    scheduler: subprocess.Popen
    workers: list[subprocess.Popen]
    log: Path


def free_address():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return f"tcp://127.0.0.1:{probe.getsockname()[1]}"


@pytest.fixture
def cluster(tmp_path):
    address, log = free_address(), tmp_path / "dask.log"
    with ExitStack() as cleanup:
        output = cleanup.enter_context(log.open("w"))

        def start(*arguments):
            command = [sys.executable, "-m", "dask", *arguments, *LOOPBACK]
            process = cleanup.enter_context(subprocess.Popen(command, stderr=output, cwd=tmp_path))
            cleanup.callback(process.kill)
            return process

        scheduler = start("scheduler", "--port", address.rpartition(":")[2])
        options = ["--no-nanny", "--nthreads", "1", "--local-directory", str(tmp_path)]
        workers = [start("worker", address, *options) for _ in range(2)]
        with Client(address, timeout=PATIENCE_SECONDS, set_as_default=False) as client:
            client.wait_for_workers(2, PATIENCE_SECONDS)
        yield Cluster(address, scheduler, workers, log)


@pytest.fixture
def rows():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(40_000, 5)) * [9, 5, 3, 2, 1] + 100
    y = X @ rng.normal(size=5) + rng.normal(size=len(X))
    return pd.DataFrame(X, columns=list("abcde")).assign(y=y)


@pytest.fixture
def file(tmp_path, rows):
    rows.to_parquet(tmp_path / "rows.parquet", row_group_size=1_000)
    return tmp_path / "rows.parquet"


def post_fit(serve, file, address):
    client = serve(data_roots=[str(file.parent)], dask_scheduler=address)
    return client.post("/fit", json={"files": {"paths": [str(file)], "targets": ["y"]}})


def test_a_fit_outlives_a_killed_worker(cluster, file, rows):
    killed_at = []

    def kill_a_worker(fraction, stage):
        if stage == "reading" and fraction > 0.2 and not killed_at:
            cluster.workers[0].kill()
            killed_at.append(fraction)

    settings = Settings(data_roots=[str(file.parent)], dask_scheduler=cluster.address)
    plan = Files([str(file)], ColumnChoice(targets=["y"])).plan(pcr_core.FitSpec(), None, settings)
    model = plan.run(kill_a_worker).model

    assert killed_at[0] < 0.5
    assert "Remove worker" in cluster.log.read_text()
    expected = pcr_core.fit(rows.drop(columns="y"), rows[["y"]])
    np.testing.assert_allclose(model.coefficients, expected.coefficients, rtol=1e-10)
    np.testing.assert_allclose(model.cv_rmse, expected.cv_rmse, rtol=1e-10)


def test_the_service_fits_on_the_cluster_and_relays_its_refusals(
    cluster, serve, file, rows, problem
):
    assert post_fit(serve, file, cluster.address).json()["n_samples"] == len(rows)
    rows.loc[30_000, "c"] = np.nan
    rows.to_parquet(file, row_group_size=1_000)
    detail = problem(post_fit(serve, file, cluster.address), 422, "missing_value")["detail"]
    assert 'rows.parquet", row 30001, column ("c")' in detail
    assert "Compute Failed" in cluster.log.read_text()


def test_few_tasks_run_ahead_and_a_lost_cluster_ends_the_wait(cluster, tmp_path, monkeypatch):
    monkeypatch.setattr(cluster_module, "_NO_WORKER_SECONDS", 0.1)
    (marks := tmp_path / "marks").mkdir()
    tasks = [partial(Path.touch, marks / str(number)) for number in range(50)]
    with dask_runner(cluster.address) as run:
        results = run(tasks)
        next(results)
        for worker in cluster.workers:
            worker.kill()
        with pytest.raises(UnavailableError, match="no workers"):
            list(results)
    assert len(list(marks.iterdir())) < 10


def test_a_scheduler_that_dies_ends_the_fit(cluster):
    def run_until_it_dies():
        with dask_runner(cluster.address) as run:
            for _ in run([int] * 50):
                cluster.scheduler.kill()

    with pytest.raises(UnavailableError, match="cannot be reached"):
        run_until_it_dies()


def test_an_unreachable_scheduler_gives_503(serve, file, problem):
    response = post_fit(serve, file, free_address())
    assert "PCR_DASK_SCHEDULER" in problem(response, 503, "cluster_unavailable")["detail"]
    assert "retry-after" in response.headers
