"""The processor time and memory that one server process may give to fits and bodies."""

import resource
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import Self

import joblib
import psutil

from pcr_service.settings import Settings

# Where each version of cgroups keeps a limit, by the controller's name in /proc/self/cgroup.
_LIMIT_FILES = {
    "": ("sys/fs/cgroup", "memory.max"),
    "memory": ("sys/fs/cgroup/memory", "memory.limit_in_bytes"),
}


@dataclass(frozen=True)
class Budget:
    cpus: int
    bytes: int

    @classmethod
    def of(cls, settings: Settings) -> Self:
        cpus = settings.fit_cpus or joblib.cpu_count()  # which respects a container's quota
        # The other half is for the server itself, its loaded models, and requests on their way.
        memory = settings.fit_memory_bytes or memory_limit() // 2
        return cls(max(1, cpus // settings.workers), memory // settings.workers)


def body_memory(settings: Settings) -> int:
    """This worker's share of the memory for bodies that are arriving or being parsed."""
    return (settings.body_memory_bytes or memory_limit() // 3) // settings.workers


def memory_limit(root: Path = Path("/")) -> int:
    """The least of the machine's memory, the container's limit and `ulimit -v`."""
    address_space, _ = resource.getrlimit(resource.RLIMIT_AS)
    limits: list[int] = [psutil.virtual_memory().total, address_space, *_cgroup_limits(root)]
    return min(limit for limit in limits if limit != resource.RLIM_INFINITY)


def _cgroup_limits(root: Path) -> Iterator[int]:
    """Those of this process's group and of every group above it."""
    memberships = root / "proc/self/cgroup"
    for line in memberships.read_text().splitlines() if memberships.exists() else ():
        _, controller, path = line.split(":", 2)
        if controller in _LIMIT_FILES:
            mount, name = _LIMIT_FILES[controller]
            group = PurePosixPath(path.lstrip("/"))
            for folder in (group, *group.parents):
                with suppress(OSError, ValueError):  # not mounted here, or "max"
                    yield int((root / mount / folder / name).read_text())
