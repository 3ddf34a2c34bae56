"""Replicas of the service, as processes, on a SeaweedFS that these tests start on loopback."""

import json
import os
import secrets
import shutil
import signal
import socket
import subprocess
import sys
import time
from contextlib import ExitStack, suppress

import httpx
import numpy as np
import pytest
from obstore.exceptions import BaseError

from pcr_service.storage.s3 import open_s3

PATIENCE_SECONDS = 90
ACCESS_KEY, SECRET_KEY = "tests", secrets.token_hex(16)


def free_ports(count):
    with ExitStack() as stack:
        probes = [stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)]
        return [probe.getsockname()[1] for probe in probes]


def _eventually(condition):
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not condition():
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.05)


class Process:
    """A command in a process group of its own, which can be started again."""

    def __init__(self, command, folder, environment):
        self._options = {"args": command, "cwd": folder, "env": os.environ | environment}
        self.log = folder / f"{secrets.token_hex(4)}.log"

    def start(self):
        with self.log.open("a") as log:
            self._process = subprocess.Popen(
                **self._options, stdout=log, stderr=log, start_new_session=True
            )

    def require_running(self):
        assert self._process.poll() is None, self.log.read_text()[-2000:]

    def send(self, how):
        os.killpg(self._process.pid, how)

    def kill(self):
        if self._process.poll() is None:
            self.send(signal.SIGKILL)
        self._process.wait()


class Seaweed(Process):
    def __init__(self, folder):
        weed = shutil.which("weed")
        assert weed, "SeaweedFS is needed: put `weed` on PATH (conda-forge: seaweedfs)"
        parts = ("s3", "master", "volume", "filer")
        names = [f"{part}.{port}" for part in parts for port in ("port", "port.grpc")]
        ports = dict(zip(names, free_ports(len(names)), strict=True))
        identity = {
            "name": "tests",
            "credentials": [{"accessKey": ACCESS_KEY, "secretKey": SECRET_KEY}],
            "actions": ["Admin", "Read", "Write", "List"],
        }
        (folder / "s3.json").write_text(json.dumps({"identities": [identity]}))
        options = ports | {
            "dir": folder,
            "ip": "127.0.0.1",
            "ip.bind": "127.0.0.1",
            "master.telemetry": "false",
            "master.electionTimeout": "1s",
            "master.volumeSizeLimitMB": 64,
            "volume.max": 100,
            "volume.minFreeSpace": "10MiB",
            "s3.config": folder / "s3.json",
            "s3.port.iceberg": 0,
        }
        flags = [f"-{name}={value}" for name, value in options.items()]
        one_volume = {"WEED_MASTER_VOLUME_GROWTH_COPY_1": "1"}  # for more, it pauses 15 seconds
        super().__init__([weed, "server", "-s3", *flags], folder, one_volume)
        self.endpoint = f"http://127.0.0.1:{ports['s3.port']}"

    def takes_writes(self):
        self.require_running()
        with suppress(BaseError, OSError):
            bucket = open_s3("s3://models", patience_seconds=5)
            bucket.put("warm-up", b"made")  # an administrator's first write makes the bucket
            return bucket.get("warm-up").bytes() == b"made"
        return False


class Replica(Process):
    def __init__(self, folder, environment):
        (port,) = free_ports(1)
        command = [sys.executable, "-m", "pcr_service", "serve", "--port", str(port)]
        super().__init__(command, folder, environment)
        self.client = httpx.Client(base_url=f"http://127.0.0.1:{port}", timeout=PATIENCE_SECONDS)

    def answers(self, probe="ready"):
        self.require_running()
        with suppress(httpx.TransportError):
            return self.client.get(f"/health/{probe}").is_success
        return False


@pytest.fixture(scope="session")
def _seaweed(tmp_path_factory):
    server = Seaweed(tmp_path_factory.mktemp("seaweed"))
    with pytest.MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if name.startswith(("PCR_", "AWS_"))]:
            patch.delenv(name)
        # With an endpoint and keys, no client looks for credentials anywhere else.
        patch.setenv("AWS_ENDPOINT_URL", server.endpoint)
        patch.setenv("AWS_ACCESS_KEY_ID", ACCESS_KEY)
        patch.setenv("AWS_SECRET_ACCESS_KEY", SECRET_KEY)
        patch.setenv("no_proxy", "127.0.0.1")
        server.start()
        try:
            yield server
        finally:
            server.kill()


@pytest.fixture
def seaweed(_seaweed):
    _eventually(_seaweed.takes_writes)
    return _seaweed


@pytest.fixture
def store_url(seaweed):  # noqa: ARG001 - the bucket must be there
    return f"s3://models/team/{secrets.token_hex(4)}"


@pytest.fixture
def launch(store_url, tmp_path):
    """Starts a replica on this test's store, and does not wait for it."""
    with ExitStack() as cleanup:

        def launch(**environment):
            settings = {"PCR_STORE": store_url, "PCR_SIGNING_KEYS": "shared"}
            replica = Replica(tmp_path, settings | environment)
            replica.start()
            cleanup.callback(replica.kill)
            cleanup.enter_context(replica.client)
            return replica

        yield launch


@pytest.fixture
def replicas(launch):
    pair = launch(), launch()
    for replica in pair:
        _eventually(replica.answers)
    return pair


@pytest.fixture
def eventually():
    return _eventually


@pytest.fixture
def line():
    """The body of a fit whose model predicts `height` at the origin, and so can be told apart."""
    X = np.random.default_rng(0).normal(size=(20, 2))
    return lambda height: {"X": X.tolist(), "y": (X.sum(1) + height).tolist(), "n_components": 2}


@pytest.fixture
def fit(line):
    def fit(client, height=0):
        return client.post("/fit", json=line(height)).raise_for_status().json()["model_id"]

    return fit


@pytest.fixture
def height_of():
    """What a model predicts at the origin, or the code of the error."""

    def height_of(client, reference):
        answer = client.post("/predict", json={"model_id": reference, "X": [[0, 0]]}).json()
        return answer.get("code") or round(answer["predictions"]["y"][0], 6)

    return height_of
