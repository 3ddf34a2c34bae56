"""Every test talks HTTP to a real server on loopback, in a thread or in a process of its own."""

import os
import signal
import socket
import subprocess
import sys
import threading
import time
from contextlib import ExitStack, contextmanager, suppress
from unittest.mock import Mock

import httpx
import numpy as np
import pytest
import uvicorn

from pcr_service import cli
from pcr_service.api.app import create_app
from pcr_service.settings import Settings

PATIENCE_SECONDS = 60


@pytest.fixture(scope="session", autouse=True)
def _clean_environment():
    with pytest.MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if name.startswith("PCR_")]:
            patch.delenv(name)
        patch.setenv("no_proxy", "127.0.0.1")
        patch.setattr(cli, "tuning", Mock())  # or calling `main` would change this process
        yield


def _eventually(condition):
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not condition():
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.01)


def _connect(port):
    return httpx.Client(base_url=f"http://127.0.0.1:{port}", timeout=PATIENCE_SECONDS)


@contextmanager
def _serve_in_thread(settings):
    server = uvicorn.Server(uvicorn.Config(create_app(settings), log_config=None))
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port = listener.getsockname()[1]
        thread = threading.Thread(target=server.run, args=([listener],))
        thread.start()
        try:
            _eventually(lambda: server.started or not thread.is_alive())
            with _connect(port) as client:
                yield client
        finally:
            server.should_exit = True
            thread.join()


class ServerProcess:
    """`pcr-service serve` on a free port, in its own process group so that workers die with it."""

    def __init__(self, folder, *options):
        with socket.create_server(("127.0.0.1", 0)) as probe:
            port = probe.getsockname()[1]
        self._process = subprocess.Popen(
            [sys.executable, "-m", "pcr_service", "serve", "--port", str(port), *options],
            cwd=folder,
            stdout=subprocess.PIPE,
            text=True,
            start_new_session=True,
        )
        self.pid = self._process.pid
        self.client = _connect(port)
        self.url = f"http://127.0.0.1:{port}"
        self.startup_line = self._process.stdout.readline()

    def is_ready(self):
        assert self._process.poll() is None, "the server exited"
        with suppress(httpx.TransportError):
            return self.client.get("/health/ready").is_success
        return False

    def stop(self, how=signal.SIGKILL):
        if self._process.poll() is None:
            os.killpg(self._process.pid, how)
        self._process.wait()
        self._process.stdout.close()


@pytest.fixture
def eventually():
    """Waits until a condition holds, and fails the test if it never does."""
    return _eventually


@pytest.fixture
def store(tmp_path):
    return tmp_path / "pcr-store"


@pytest.fixture
def serve(store):
    """Starts a server on `store` with the given settings, and returns a client for it."""
    with ExitStack() as servers:
        yield lambda **settings: servers.enter_context(
            _serve_in_thread(Settings(**{"store": store} | settings))
        )


@pytest.fixture
def client(serve):
    return serve()


@pytest.fixture(scope="module")
def shared_store(tmp_path_factory):
    return tmp_path_factory.mktemp("store")


@pytest.fixture(scope="module")
def shared_client(shared_store):
    """One server for a whole module, for tests that do not mind each other's models."""
    with _serve_in_thread(Settings(store=shared_store)) as client:
        yield client


@pytest.fixture
def launch(tmp_path):
    """Starts the command with its default store, which is `store`."""
    with ExitStack() as cleanup:

        def launch(*options):
            server = ServerProcess(tmp_path, *options)
            cleanup.callback(server.stop)
            cleanup.enter_context(server.client)
            _eventually(server.is_ready)
            return server

        yield launch


@pytest.fixture
def training():
    """The smallest body of a fit: 30 rows of 4 features."""
    rng = np.random.default_rng(0)
    X = rng.normal(size=(30, 4))
    y = X @ [3.0, -2.0, 1.0, 0.5] + 10 + rng.normal(scale=0.1, size=30)
    return {"X": X.tolist(), "y": y.tolist()}


@pytest.fixture
def fit(training):
    """Fits `training` through a client, and returns the model's id."""

    def fit(client, **options):
        response = client.post("/fit", json=training | options)
        assert response.status_code == 201, response.text
        return response.json()["model_id"]

    return fit


@pytest.fixture
def predict(training):
    """Asks a model for the first row of `training`, and returns the response."""
    return lambda client, model_id: client.post(
        "/predict", json={"model_id": model_id, "X": training["X"][:1]}
    )


@pytest.fixture
def problem():
    """Checks that a response is a short problem document of some kind, and returns it."""

    def problem(response, status, code=None):
        assert response.status_code == status, response.text
        assert response.headers["content-type"] == "application/problem+json"
        assert len(response.content) < 1000
        document = response.json()
        assert document["status"] == status
        assert document["code"] == (code or document["code"])
        return document

    return problem
