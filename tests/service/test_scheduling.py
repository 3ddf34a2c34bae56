"""The budgets, and the order in which the queue admits fits."""

import pytest

from pcr_service.errors import UnavailableError
from pcr_service.scheduling.budget import Budget, memory_limit
from pcr_service.scheduling.queue import Demand, FitQueue
from pcr_service.settings import Settings


@pytest.mark.parametrize(
    ("membership", "files"),
    [
        ("0::/", {"memory.max": "5000"}),
        ("0::/pod/app", {"pod/memory.max": "5000", "pod/app/memory.max": "max"}),
        ("3:cpu:/\n2:memory:/docker/abc", {"memory/memory.limit_in_bytes": "5000"}),
    ],
)
def test_the_container_limits_memory(tmp_path, membership, files):
    named = {f"sys/fs/cgroup/{name}": text for name, text in files.items()}
    for name, text in (named | {"proc/self/cgroup": membership}).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"{text}\n")
    assert memory_limit(tmp_path) == 5000


def test_workers_split_the_budget():
    assert Budget.of(Settings(workers=2, fit_cpus=8, fit_memory_bytes=1000)) == Budget(4, 500)
    assert Budget.of(Settings(workers=4, fit_cpus=2, fit_memory_bytes=1000)) == Budget(1, 250)


def admitted(*tickets):
    return [ticket.admitted.is_set() for ticket in tickets]


def test_heavy_fits_wait_for_memory_in_order_of_arrival():
    queue = FitQueue(Budget(cpus=4, bytes=100), light_slots=1, most_waiting=5)
    first, large, small = (queue.join(Demand(True, size, 0)) for size in (60, 60, 10))
    light, next_light = (queue.join(Demand(False, 1, 0)) for _ in range(2))
    assert admitted(first, large, small, light, next_light) == [True, False, False, True, False]
    queue.leave(first)
    queue.leave(light)
    assert admitted(large, small, next_light) == [True, True, True]
    assert [ticket.threads for ticket in (first, large, small)] == [4, 2, 2]
    for ticket in (large, small, next_light):
        queue.leave(ticket)


def test_the_data_that_waits_is_bounded():
    queue = FitQueue(Budget(cpus=1, bytes=100), light_slots=1, most_waiting=5)
    tickets = [queue.join(Demand(True, 60, 20)) for _ in range(2)]
    with pytest.raises(UnavailableError, match="too much data"):
        queue.join(Demand(True, 60, 20))
    for ticket in tickets:
        queue.leave(ticket)
