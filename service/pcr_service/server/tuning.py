"""Settings of the interpreter, of BLAS and of the allocators, where a server needs its own."""

import gc
import os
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
    # Huge pages for bytes and strings, as NumPy has for arrays. Getting a large body's small
    # pages takes longer than receiving it.
    "GLIBC_TUNABLES": "glibc.malloc.hugetlb=1",
}
# `ulimit -v` counts reserves that are never touched. Giving them up costs some speed.
_SPARING_ADDRESS_SPACE = {
    "ARROW_DEFAULT_MEMORY_POOL": "system",  # its own reserves 1 GiB
    "MALLOC_ARENA_MAX": "2",  # or each thread reserves 64 MiB
}
_RESTARTED = "_PCR_RESTARTED"
# A prediction asks for the GIL dozens of times, and beside a busy thread waits this long for each.
_SWITCH_SECONDS = 0.0001


def before_imports(*, owns_process: bool) -> None:
    is_capped = resource.getrlimit(resource.RLIMIT_AS)[0] != resource.RLIM_INFINITY
    for name, value in (_ENVIRONMENT | (_SPARING_ADDRESS_SPACE if is_capped else {})).items():
        os.environ.setdefault(name, value)
    if owns_process and _RESTARTED not in os.environ:  # glibc has already read its variables
        os.environ[_RESTARTED] = "1"
        os.execv(sys.executable, [sys.executable, *sys.orig_argv[1:]])  # noqa: S606
    gc.disable()  # imports make many objects and no garbage


def after_imports() -> None:
    gc.freeze()  # or each full collection would stall requests for 0.1 s, to look at modules
    gc.enable()
    sys.setswitchinterval(_SWITCH_SECONDS)
