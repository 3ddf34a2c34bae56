"""Each way of installing the project gives a command that works away from the checkout."""

import os
import socket
import subprocess
import sys
import time
import venv
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx
import pytest

CHECKOUT = Path(__file__).resolve().parents[2]
STARTUP_SECONDS = 60

# PYTHONPATH could lend the install a module that it lacks, and PCR_* could name a real store.
CLEAN_ENVIRONMENT = {
    name: value
    for name, value in os.environ.items()
    if name != "PYTHONPATH" and not name.startswith("PCR_")
}


def built_wheel(folder: Path) -> str:
    build = [sys.executable, "-m", "pip", "wheel", "--no-deps", "--wheel-dir", folder, CHECKOUT]
    subprocess.run(build, check=True)
    (wheel,) = folder.glob("*.whl")
    return str(wheel)


def git_url(_folder: Path) -> str:
    """The last commit, so a file that was never added is missed here."""
    return f"git+{CHECKOUT.as_uri()}"


def install(requirement: str, folder: Path) -> Path:
    """Install into a new environment with no dev dependencies, and return the command."""
    venv.create(folder, with_pip=True)
    subprocess.run(
        [folder / "bin/pip", "install", "--constraint", CHECKOUT / "constraints.txt", requirement],
        check=True,
        env=CLEAN_ENVIRONMENT,
    )
    return folder / "bin/pcr-service"


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def wait_until_ready(client: httpx.Client, server: subprocess.Popen) -> None:
    deadline = time.monotonic() + STARTUP_SECONDS
    while time.monotonic() < deadline:
        assert server.poll() is None, "the service exited while starting"
        with suppress(httpx.ConnectError):
            if client.get("/health/ready").is_success:
                return
        time.sleep(0.1)
    pytest.fail(f"the service was not ready after {STARTUP_SECONDS} s")


@contextmanager
def serving(command: Path, folder: Path) -> Iterator[httpx.Client]:
    port = free_port()
    serve = [command, "serve", "--port", str(port)]
    with (
        httpx.Client(base_url=f"http://127.0.0.1:{port}", timeout=30, trust_env=False) as client,
        subprocess.Popen(serve, cwd=folder, env=CLEAN_ENVIRONMENT) as server,
    ):
        try:
            wait_until_ready(client, server)
            yield client
        finally:
            server.terminate()


@pytest.mark.parametrize("source", [built_wheel, git_url])
def test_install_serves_a_fit_and_a_prediction(source, tmp_path):
    command = install(source(tmp_path), tmp_path / "venv")
    X = [[row, row**2 % 7] for row in range(20)]
    y = [1 + 2 * first - 3 * second for first, second in X]

    with serving(command, tmp_path) as client:
        fitted = client.post("/fit", json={"X": X, "y": y})
        assert fitted.status_code == 201, fitted.text
        request = {"model_id": fitted.json()["model_id"], "X": [[30, 5]]}
        predicted = client.post("/predict", json=request)

    assert predicted.status_code == 200, predicted.text
    assert predicted.json()["predictions"]["y"] == pytest.approx([1 + 2 * 30 - 3 * 5])
