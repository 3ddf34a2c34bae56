"""Settings of the interpreter, of BLAS and of the allocators, where a server needs its own."""

import ctypes
import gc
import os
import platform
import resource
import sys

# Each is read as a process starts or a library loads. The operator's own values stand.
_ENVIRONMENT = {
    # Fits never use BLAS's pool, which would still spin for 0.1 s in each new process.
    "OPENBLAS_NUM_THREADS": "1",
    # glibc gets to these by itself in a long life. Until then, a fit's process would ask the
    # kernel for new pages for each temporary array.
    "MALLOC_MMAP_THRESHOLD_": str(32 * 2**20),
    "MALLOC_TRIM_THRESHOLD_": str(64 * 2**20),
}
_M_ARENA_MAX = -8  # from glibc's malloc.h
# A prediction asks for the GIL dozens of times, and beside a busy thread waits this long for each.
_SWITCH_SECONDS = 0.0001


def before_imports() -> None:
    for name, value in _ENVIRONMENT.items():
        os.environ.setdefault(name, value)
    if resource.getrlimit(resource.RLIMIT_AS)[0] != resource.RLIM_INFINITY:
        _spare_address_space()
    gc.disable()  # imports make many objects and no garbage


def after_imports() -> None:
    gc.freeze()  # or each full collection would stall requests for 0.1 s, to look at modules
    gc.enable()
    sys.setswitchinterval(_SWITCH_SECONDS)


def _spare_address_space() -> None:
    """`ulimit -v` counts reserves that are never touched. Giving them up costs some speed."""
    os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")  # its own reserves 1 GiB
    if platform.libc_ver()[0] == "glibc" and "MALLOC_ARENA_MAX" not in os.environ:
        # Or each thread reserves 64 MiB. The variable reaches only the processes yet to start.
        os.environ["MALLOC_ARENA_MAX"] = "2"
        ctypes.CDLL(None).mallopt(_M_ARENA_MAX, 2)
