import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pytest
from threadpoolctl import threadpool_info

from pcr_core.linalg.threads import parallel_map, single_threaded_blas, worker_threads


@pytest.fixture(autouse=True)
def three_cores(monkeypatch):
    monkeypatch.setattr("pcr_core.linalg.threads._cores", lambda: 3)


def blas_threads():
    return [lib["num_threads"] for lib in threadpool_info() if lib["user_api"] == "blas"]


@pytest.mark.parametrize("count", range(8))
def test_a_map_keeps_its_order(count):
    assert parallel_map(str, range(count)) == [str(item) for item in range(count)]


def test_the_first_item_to_fail_is_the_one_reported():
    with pytest.raises(ValueError, match="'b'"):
        parallel_map(int, ["1", "b", "c", "d"])


def test_maps_in_one_block_share_threads_and_leave_none_behind():
    def threads_of_a_map():
        meeting = threading.Barrier(3, timeout=30)
        return set(
            parallel_map(lambda _: (meeting.wait(), threading.current_thread())[1], range(3))
        )

    with worker_threads():
        first, second = threads_of_a_map(), threads_of_a_map()
    assert first == second
    assert not any(thread.is_alive() for thread in first)


def test_the_blas_limit_lasts_until_the_last_fit_ends_whichever_set_it():
    before = blas_threads()
    first, second = ExitStack(), ExitStack()
    with ThreadPoolExecutor(1) as one, ThreadPoolExecutor(1) as other:
        one.submit(first.enter_context, single_threaded_blas()).result()
        other.submit(second.enter_context, single_threaded_blas()).result()
        one.submit(first.close).result()
        meanwhile = other.submit(blas_threads).result()
        other.submit(second.close).result()
        assert blas_threads() == before
    assert set(meanwhile) == {1}
