"""Jobs, idempotency keys and the queue, as a client sees them."""

import json
import signal
import socket
import threading
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from datetime import UTC, datetime

import numpy as np
import psutil
import pytest

import pcr_core
from pcr_service import errors
from pcr_service.errors import StoreFullError, StoreUnavailableError
from pcr_service.settings import Settings
from pcr_service.storage.jobs import JobStore
from pcr_service.storage.models import ModelStore
from pcr_service.storage.opening import open_store
from pcr_service.use_cases.fitting import _MOST_LIGHT_SECONDS
from pcr_service.use_cases.jobs import running_job
from pcr_service.use_cases.jobs.board import JobBoard

KEY = {"Idempotency-Key": "../first try"}


def _body(n_rows, n_features, **options):
    X = np.random.default_rng(0).normal(size=(n_rows, n_features))
    return {"X": X.tolist(), "y": np.sin(X[:, :2].sum(axis=1)).tolist(), **options}


# Both are heavy. No test waits for the first, which would take many minutes.
ENDLESS = _body(1500, 3, method={"kind": "kernel"}, cv={"scheme": "loo"})
BRIEF = _body(400, 3, method={"kind": "kernel"})


def submit(client, body, headers=None):
    response = client.post("/jobs", json=body, headers=headers)
    assert response.status_code == 202, response.text
    return response.json()["job_id"]


def get(client, job_id):
    return client.get(f"/jobs/{job_id}").json()


def model_ids(client):
    return [model["model_id"] for model in client.get("/models").json()["models"]]


def fit_processes():
    """The live ones among this test's descendants, told from the rest by their priority."""
    us, found = psutil.Process(), []
    for process in us.children(recursive=True):
        with suppress(psutil.NoSuchProcess):
            if process.nice() > us.nice() and is_alive(process):
                found.append(process)
    return found


def is_alive(process):
    with suppress(psutil.NoSuchProcess):
        return process.status() != psutil.STATUS_ZOMBIE
    return False


@pytest.fixture
def ended(eventually):
    def ended(client, job_id):
        eventually(lambda: get(client, job_id)["finished_at"])
        return get(client, job_id)

    return ended


@pytest.fixture
def start_endless(eventually):
    """Returns the job's id and its process, once that is fitting."""

    def start(client):
        before = fit_processes()
        job_id = submit(client, ENDLESS)
        eventually(lambda: get(client, job_id)["stage"] == "cross_validating")
        (process,) = set(fit_processes()) - set(before)
        return job_id, process

    return start


@pytest.fixture
def hold(monkeypatch):
    """Makes a function wait. Returns two events: that it was reached, and that it may go on."""
    reached, released = threading.Event(), threading.Event()

    def hold(owner, name):
        real = getattr(owner, name)

        def held(*args, **kwargs):
            reached.set()
            released.wait(60)
            return real(*args, **kwargs)

        monkeypatch.setattr(owner, name, held)
        return reached, released

    yield hold
    released.set()


def test_the_brief_fit_is_a_heavy_one():
    spec = pcr_core.FitSpec(method=BRIEF["method"])
    assert pcr_core.estimate_cost(*np.shape(BRIEF["X"]), 1, spec).seconds > _MOST_LIGHT_SECONDS


def test_a_heavy_job_gives_the_model_that_the_library_does(client, ended):
    response = client.post("/jobs", json=BRIEF | {"labels": {"run": "7"}})
    job = ended(client, response.json()["job_id"])
    assert (job["status"], job["progress"], job["stage"]) == ("succeeded", 1, "done")
    assert client.get(response.url.join(response.headers["location"])).json() == job
    assert client.get("/jobs").json()["jobs"] == [job]
    assert job["labels"] == {"run": "7"}

    model = pcr_core.fit(BRIEF["X"], BRIEF["y"], pcr_core.FitSpec(method=BRIEF["method"]))
    answer = client.post("/predict", json={"model_id": job["model_id"], "X": BRIEF["X"]}).json()
    np.testing.assert_allclose(answer["predictions"]["y"], model.predict(BRIEF["X"]), atol=1e-8)
    client.delete(f"/models/{job['model_id']}")
    assert get(client, job["job_id"]) == job


def test_a_heavy_fit_on_a_dataset_keeps_its_encoding(client):
    rows = [f"{x[0]},{'ab'[x[1] > 0]},{y}" for x, y in zip(BRIEF["X"], BRIEF["y"], strict=True)]
    table = "\n".join(["dose,site,effect", *rows])
    dataset = {"id": client.post("/datasets", content=table).json()["dataset_id"]}
    body = {"dataset": dataset | {"targets": ["effect"]}, "method": BRIEF["method"]}
    model_id = client.post("/fit", json=body).json()["model_id"]
    answer = client.post("/predict", json={"model_id": model_id, "dataset": dataset})
    assert len(answer.json()["predictions"]["effect"]) == len(rows)


@pytest.mark.parametrize(
    ("change", "status", "code"),
    [
        ({"y": [1, 2]}, 422, "length_mismatch"),
        ({"n_components": 5}, 422, "too_many_components"),
        ({"method": {"kind": "supervised", "n_features": 5}}, 422, "too_many_features"),
        ({"method": {"kind": "kernel", "kernel": "precomputed"}}, 422, "invalid_kernel"),
        ({"preprocessing": [{"step": "savitzky_golay", "window": 5}]}, 422, "too_few_features"),
        ({"y": [1] * 30}, 422, "constant_target"),
        ({"X": [[None, 1]] * 30}, 422, None),
        ({"cv": {"scheme": "custom", "assignments": [0, 1]}}, 422, "length_mismatch"),
        ({"X": None, "y": None, "dataset": {"id": "0" * 32, "targets": ["y"]}}, 404, None),
    ],
)
def test_bad_input_is_refused_at_once(client, training, problem, change, status, code):
    problem(client.post("/jobs", json=training | change, headers=KEY), status, code)
    assert client.get("/jobs").json()["jobs"] == []
    submit(client, training, KEY)


@pytest.mark.parametrize("route", ["/fit", "/jobs"])
def test_a_fit_beyond_the_memory_budget_is_refused(serve, problem, route):
    response = serve(fit_memory_bytes="200MiB").post(route, json=ENDLESS)
    assert "PCR_FIT_MEMORY_BYTES" in problem(response, 422, "fit_too_large")["detail"]


def test_a_failed_job_shows_the_problem_that_fit_would(client, ended, problem):
    body = BRIEF | {"X": [[1, 2]] * len(BRIEF["y"])}
    refusal = problem(client.post("/fit", json=body), 422, "all_features_constant")
    job = ended(client, submit(client, body))
    assert job["status"] == "failed"
    expected = {name: refusal[name] for name in ("code", "detail", "field")}
    assert job["error"] == expected | {"retryable": False}
    assert client.post("/fit", json=body, headers=KEY).json() == refusal


def test_an_unknown_job_is_not_found(client, problem):
    for method in ("GET", "DELETE"):
        for job_id in ("0" * 32, "signing.key"):
            problem(client.request(method, f"/jobs/{job_id}"), 404, "job_not_found")


def test_the_queue_is_bounded_and_light_fits_pass_it(serve, start_endless, ended, fit, problem):
    client = serve(fit_cpus=1, max_queued_fits=1)
    running, _ = start_endless(client)
    waiting = submit(client, BRIEF, KEY)
    assert get(client, waiting)["status"] == "queued"
    for route in ("/fit", "/jobs"):
        response = client.post(route, json=BRIEF)
        problem(response, 503, "queue_full")
        assert response.headers["retry-after"]
    assert submit(client, BRIEF, KEY) == waiting
    fit(client)
    assert len(client.get("/jobs").json()["jobs"]) == 2

    client.delete(f"/jobs/{running}")
    assert ended(client, waiting)["status"] == "succeeded"


def test_light_fits_hold_no_rows_of_their_dataset_while_they_wait(serve, hold, ended):
    client, table = serve(max_concurrent_fits=1), np.random.default_rng(0).normal(size=(5000, 50))
    lines = [[f"x{column}" for column in range(50)], *table.round(3).tolist()]
    upload = client.post("/datasets", content="\n".join(",".join(map(str, row)) for row in lines))
    body = {"dataset": {"id": upload.json()["dataset_id"], "targets": ["x0"]}, "n_components": 2}
    reached, released = hold(pcr_core, "fit")
    submit(client, body)
    reached.wait()

    tracemalloc.start()
    waiting = [submit(client, body) for _ in range(10)]
    held, _ = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    released.set()

    assert held < 3 * table.nbytes
    assert {ended(client, job_id)["status"] for job_id in waiting} == {"succeeded"}


def test_another_replica_cancels_a_job(serve, start_endless, eventually):
    owner, other = serve(), serve()
    job_id, process = start_endless(owner)
    assert other.delete(f"/jobs/{job_id}").json()["status"] == "cancelled"
    eventually(lambda: not is_alive(process))
    assert get(owner, job_id)["status"] == "cancelled"


def test_a_cancellation_that_wins_the_race_leaves_no_model(serve, training, hold, ended):
    owner, other = serve(), serve()
    reached, released = hold(running_job, "summarise")
    with ThreadPoolExecutor() as pool:
        answer = pool.submit(owner.post, "/fit", json=training, headers=KEY)
        reached.wait()
        (job,) = other.get("/jobs").json()["jobs"]
        other.delete(f"/jobs/{job['job_id']}")
        released.set()
    assert answer.result().json()["code"] == "job_cancelled"
    assert ended(owner, job["job_id"])["model_id"] is None
    assert model_ids(owner) == []


def test_a_cancellation_that_loses_the_race_leaves_the_job_its_model(client, training, hold, ended):
    reached, released = hold(ModelStore, "save")
    job_id = submit(client, training)
    reached.wait()
    job = client.delete(f"/jobs/{job_id}").json()
    assert (job["status"], job["stage"], job["model_id"]) == ("running", "storing", None)
    released.set()
    assert [ended(client, job_id)["model_id"]] == model_ids(client)


def test_a_job_outlasts_a_short_outage(client, training, ended, monkeypatch):
    def fail_once(*_):
        monkeypatch.undo()
        raise StoreUnavailableError

    monkeypatch.setattr(ModelStore, "save", fail_once)
    assert [ended(client, submit(client, training))["model_id"]] == model_ids(client)


def raising(error):
    def fail(*_, **__):
        raise error

    return fail


def test_a_job_with_no_room_for_its_model_says_so(client, training, ended, problem, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(ModelStore, "_write_record", raising(StoreFullError()))
        job = ended(client, submit(client, training))
        assert (job["error"]["code"], job["model_id"]) == ("store_full", None)
        problem(client.post("/fit", json=training, headers=KEY), 503, "store_full")
    retried = client.post("/fit", json=training, headers=KEY).json()
    assert model_ids(client) == [retried["model_id"]]


def test_a_keyed_fit_is_answered_with_no_room_for_its_end(client, training, problem, monkeypatch):
    monkeypatch.setattr(JobStore, "settle", raising(StoreFullError()))
    problem(client.post("/fit", json=training, headers=KEY), 503, "store_full")


@pytest.mark.parametrize(
    "error",
    [
        errors.DatasetNotFoundError("0" * 32),
        errors.DatasetDamagedError("0" * 32, "it is missing"),
        errors.ConflictError("file_changed", "It changed.", field="files"),
        errors.ForbiddenError("outside_data_roots", "It leads out."),
        errors.TableTooLargeError("It is too large."),
    ],
    ids=lambda error: error.code,
)
def test_a_key_does_not_change_an_error(serve, training, monkeypatch, error):
    client, other = serve(), serve()
    monkeypatch.setattr(pcr_core, "fit", raising(error))
    plain = client.post("/fit", json=training).json()
    assert plain["code"] == error.code
    for replica in (client, other):
        assert replica.post("/fit", json=training, headers=KEY).json() == plain


def test_retries_at_once_need_one_place_in_the_queue(serve, start_endless):
    client = serve(fit_cpus=1, max_queued_fits=1)
    running, _ = start_endless(client)
    with ThreadPoolExecutor(6) as pool:
        (waiting,) = set(pool.map(lambda _: submit(client, BRIEF, KEY), range(6)))
    for job_id in (waiting, running):
        client.delete(f"/jobs/{job_id}")


def test_a_killed_process_fails_only_its_own_job(serve, start_endless, ended):
    client = serve(fit_cpus=2)
    (victim, process), (bystander, other_process) = start_endless(client), start_endless(client)
    process.kill()
    error = ended(client, victim)["error"]
    assert (error["code"], error["retryable"]) == ("fit_killed", True)
    assert is_alive(other_process)
    assert client.delete(f"/jobs/{bystander}").json()["status"] == "cancelled"


def test_a_fit_stops_when_its_client_leaves(client, eventually):
    content = json.dumps(ENDLESS).encode()
    head = b"POST /fit HTTP/1.1\r\nHost: 127.0.0.1\r\nContent-Length: %d\r\n\r\n" % len(content)
    with socket.create_connection(("127.0.0.1", client.base_url.port)) as connection:
        connection.sendall(head + content)
        eventually(fit_processes)
    eventually(lambda: not fit_processes())
    assert model_ids(client) == []


@pytest.mark.parametrize(
    ("how", "code"), [(signal.SIGKILL, "worker_lost"), (signal.SIGTERM, "server_stopped")]
)
def test_jobs_end_with_their_server(
    launch, serve, start_endless, ended, eventually, monkeypatch, how, code
):
    monkeypatch.setenv("PCR_JOB_LEASE_SECONDS", "4")
    monkeypatch.setenv("PCR_FIT_CPUS", "1")
    server = launch()
    running, process = start_endless(server.client)
    queued = submit(server.client, ENDLESS)
    process.parent().parent().send_signal(how)  # the server alone, not its group
    eventually(lambda: not is_alive(process))
    client = serve()
    assert {ended(client, job_id)["error"]["code"] for job_id in (running, queued)} == {code}


@pytest.mark.parametrize(("route", "field"), [("/fit", "model_id"), ("/jobs", "job_id")])
def test_retries_on_any_replica_get_the_first_result(serve, training, problem, route, field):
    replicas = [serve(), serve()]
    with ThreadPoolExecutor(6) as pool:
        answers = list(pool.map(lambda c: c.post(route, json=training, headers=KEY), replicas * 3))
    client = replicas[0]
    respelt = json.dumps(dict(reversed(training.items())), indent=1)
    answers.append(client.post(route, content=respelt, headers=KEY))
    assert len({(answer.status_code, answer.json()[field]) for answer in answers}) == 1
    assert len(client.get("/jobs").json()["jobs"]) == 1

    other_route = "/jobs" if route == "/fit" else "/fit"
    for path, change in [
        (route, {"scale": True}),
        (route, {"y": training["y"][::-1]}),
        (route, {"X": training["X"][::-1]}),
        (other_route, {}),
    ]:
        response = client.post(path, json=training | change, headers=KEY)
        problem(response, 422, "idempotency_key_reused")


def test_a_retried_fit_runs_again_if_the_first_was_lost(client, training, problem, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(pcr_core, "fit", raising(StoreUnavailableError()))
        problem(client.post("/fit", json=training, headers=KEY), 503)
    second, third = (client.post("/fit", json=training, headers=KEY).json() for _ in range(2))
    assert second == third
    assert model_ids(client) == [second["model_id"]]


def test_records_expire_and_the_model_stays(serve, store, training, eventually):
    client = serve(job_retention_seconds=1)
    first = client.post("/fit", json=training, headers=KEY).json()["model_id"]
    eventually(lambda: not [*store.glob("job*/*"), *store.glob("idempotency/*")])
    second = client.post("/fit", json=training | {"scale": True}, headers=KEY).json()["model_id"]
    assert model_ids(client) == [second, first]


@pytest.mark.parametrize("damaged", ["jobs", "job-outcomes", "idempotency", "signatures"])
def test_damaged_records_expire_too_and_no_sooner(client, store, training, damaged):
    client.post("/fit", json=training, headers=KEY).raise_for_status()
    cutoff = datetime.now(UTC)
    client.post("/fit", json=training, headers={"Idempotency-Key": "young"}).raise_for_status()
    for file in store.glob(f"{damaged}/*"):
        file.write_bytes(b"torn")
    keys = ["another key"] if damaged == "signatures" else []

    JobBoard(open_store(Settings(store=store, signing_keys=keys))).forget_ended_before(cutoff)

    left = [len([*store.glob(f"{kind}/*")]) for kind in ("jobs", "job-outcomes", "idempotency")]
    assert left == [1, 1, 1]
    assert client.post("/fit", json=training | {"scale": True}, headers=KEY).status_code == 201
