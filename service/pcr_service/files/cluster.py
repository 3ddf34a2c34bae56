"""Tasks on Dask distributed, with their results in order. Dask does the placing and the retries."""

import itertools
import uuid
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import contextmanager, suppress
from functools import partial
from typing import TypeVar

from distributed import Client, Future, KilledWorker
from distributed.client import ClosedClientError

from pcr_core.streaming import Runner
from pcr_service.errors import UnavailableError

Result = TypeVar("Result")

_CONNECT_SECONDS = 5
_NO_WORKER_SECONDS = 60  # time for a cluster to scale up, or to replace its last worker
_LOOK_UP_SECONDS = 2
_TASKS_PER_THREAD = 2
_RETRIES = 2  # of a task that raises. One whose worker dies is always run again.


@contextmanager
def dask_runner(scheduler: str) -> Iterator[Runner]:
    """Leaving the block cancels whatever still runs, and so does the death of this process."""
    try:
        with Client(scheduler, timeout=_CONNECT_SECONDS, set_as_default=False) as client:
            yield partial(_run, client)
    except KilledWorker:
        raise _unavailable(
            "Several Dask workers died on one partition; check their memory"
        ) from None
    except (OSError, CancelledError, ClosedClientError):
        raise _unavailable("The scheduler in PCR_DASK_SCHEDULER cannot be reached") from None


def _run(client: Client, tasks: Sequence[Callable[[], Result]]) -> Iterator[Result]:
    """Only a few tasks run ahead of the one that is awaited, so results never pile up."""
    name = f"pcr-{uuid.uuid4().hex}"  # Dask shows and logs keys, so they say nothing of the data
    waiting = enumerate(tasks)
    in_flight: deque[Future[Result]] = deque()
    for _ in tasks:
        room = max(0, _TASKS_PER_THREAD * _count_threads(client) - len(in_flight))
        for number, task in itertools.islice(waiting, room):
            in_flight.append(client.submit(task, key=(name, number), retries=_RETRIES))
        yield _result(client, in_flight.popleft())


def _result(client: Client, future: "Future[Result]") -> Result:
    while True:
        with suppress(TimeoutError):
            result: Result = future.result(_LOOK_UP_SECONDS)
            return result
        _count_threads(client)  # Dask would wait for ever on a cluster that has lost every worker


def _count_threads(client: Client) -> int:
    while not (count := sum(client.nthreads().values())):
        try:
            client.wait_for_workers(1, _NO_WORKER_SECONDS)
        except TimeoutError:
            raise _unavailable("The Dask cluster has no workers") from None
    return int(count)


def _unavailable(cause: str) -> UnavailableError:
    return UnavailableError("cluster_unavailable", f"{cause}.")
