"""A real memory limit for a child process, as a container has. Needs Linux, and usually root."""

import os
from contextlib import contextmanager
from pathlib import Path
from types import SimpleNamespace

from common import TINY

CGROUPS = Path("/sys/fs/cgroup")


@contextmanager
def memory_cap(size):
    """Call `enter` in the child. `peak` is the most that it has held, in bytes."""
    if TINY:  # which must not need root
        yield SimpleNamespace(enter=None, peak=lambda: 0)
        return
    memberships = (
        line.split(":", 2) for line in Path("/proc/self/cgroup").read_text().splitlines()
    )
    places = {controllers: place.lstrip("/") for _, controllers, place in memberships}
    if "memory" in places:
        above = CGROUPS / "memory" / places["memory"]
        limit, peak = "memory.limit_in_bytes", "memory.max_usage_in_bytes"
    else:  # in version 2, a group with processes cannot have limited groups inside it
        above, limit, peak = (CGROUPS / places[""]).parent, "memory.max", "memory.peak"
    group = above / f"dcspc-benchmark-{os.getpid()}"
    try:
        group.mkdir()
    except OSError as error:
        raise SystemExit(f"Cannot make a cgroup in {above}: {error.strerror}.") from error
    try:
        (group / limit).write_text(str(size))
        yield SimpleNamespace(
            enter=lambda: (group / "cgroup.procs").write_text(str(os.getpid())),
            peak=lambda: int((group / peak).read_text()),
        )
    finally:
        group.rmdir()
