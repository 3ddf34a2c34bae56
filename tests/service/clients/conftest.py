"""A server that wants a key, and the tools that `make test-clients` installs."""

import os
import subprocess
from pathlib import Path

import pytest

_TOOLS = Path(__file__).parents[3] / "openapi" / "python" / ".venv" / "bin"
_KEY = "key-for-tests"


@pytest.fixture
def client(serve):
    client = serve(api_keys=[_KEY])
    client.headers["Authorization"] = f"Bearer {_KEY}"
    return client


@pytest.fixture
def url(client):
    return str(client.base_url).rstrip("/")


@pytest.fixture
def run(url, tmp_path):
    """Runs a command that must succeed, with nothing on stderr, and returns its output."""

    def run(*command, **variables):
        path = f"{_TOOLS}{os.pathsep}{os.environ['PATH']}"
        env = os.environ | {"PATH": path, "PCR_URL": url, "PCR_KEY": _KEY} | variables
        done = subprocess.run(
            command, cwd=tmp_path, env=env, capture_output=True, text=True, check=False
        )
        if done.returncode or done.stderr:
            pytest.fail(done.stdout + done.stderr, pytrace=False)
        return done.stdout

    return run
