"""Living under `ulimit -v`, which counts the memory that is reserved, even if never touched."""

import ctypes
import os
import platform
import resource

_M_ARENA_MAX = -8  # from glibc's malloc.h


def spare_if_capped() -> None:
    """Give up the allocators' reserves, and some speed. Call it before Arrow is imported."""
    if resource.getrlimit(resource.RLIMIT_AS)[0] == resource.RLIM_INFINITY:
        return
    os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")  # its own reserves 1 GiB
    if platform.libc_ver()[0] == "glibc" and "MALLOC_ARENA_MAX" not in os.environ:
        # Or each thread reserves 64 MiB. The variable reaches only the processes yet to start.
        os.environ["MALLOC_ARENA_MAX"] = "2"
        ctypes.CDLL(None).mallopt(_M_ARENA_MAX, 2)
