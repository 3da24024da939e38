"""The cores and memory that this process may use. In a container, they are not the host's."""

import math
import os
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path, PurePosixPath

import psutil

MEBIBYTE = 2**20
OWN_PROCESS = Path("/proc/self")


def usable_cores() -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min([cores or 1, *_core_quotas(OWN_PROCESS)])


def usable_memory() -> int:
    return min([psutil.virtual_memory().total, *_memory_limits(OWN_PROCESS)])


def free_memory() -> int:
    return min(
        psutil.virtual_memory().available, usable_memory() - psutil.Process().memory_info().rss
    )


@cache
def _core_quotas(process: Path) -> list[int]:
    quotas = []
    for group in _control_groups(process, "cpu"):
        match _words(group, "cpu.max", "cpu.cfs_quota_us", "cpu.cfs_period_us"):
            case [quota, period] if quota.isdecimal():  # none is "max" or -1
                quotas.append(math.ceil(int(quota) / int(period)))
    return quotas


@cache
def _memory_limits(process: Path) -> list[int]:
    groups = _control_groups(process, "memory")
    words = (
        one for group in groups for one in _words(group, "memory.max", "memory.limit_in_bytes")
    )
    return [int(word) for word in words if word.isdecimal()]


def _control_groups(process: Path, controller: str) -> Iterator[Path]:
    """The process's folders in cgroup versions 1 and 2, and those above, whose limits hold too."""
    try:
        memberships = (process / "cgroup").read_text().splitlines()
        mounts = (process / "mountinfo").read_text(errors="replace").splitlines()
    except OSError:  # not Linux
        return
    for _, controllers, place in (line.split(":", 2) for line in memberships):
        for _, _, _, root, point, *_, kind, _, options in (line.split(" ") for line in mounts):
            in_first = controller in set(controllers.split(",")) & set(options.split(","))
            if kind == ("cgroup" if in_first else "cgroup2") and (in_first or not controllers):
                own = PurePosixPath(place)
                inside = own.relative_to(root) if own.is_relative_to(root) else PurePosixPath()
                yield from (Path(point, one) for one in (inside, *inside.parents))


def _words(group: Path, *names: str) -> list[str]:
    words = []
    for name in names:
        with suppress(OSError):
            words += (group / name).read_text().split()
    return words
