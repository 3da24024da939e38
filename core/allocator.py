"""How glibc's malloc treats large blocks, for commands that have their process to themselves.

A block that goes back to the system must be paged in again, which is slow.
"""

import ctypes
import platform

_TRIM_THRESHOLD, _MMAP_THRESHOLD, _MMAP_MAX, _ARENA_MAX = -1, -3, -4, -8  # of mallopt

_glibc = ctypes.CDLL(None) if platform.libc_ver()[0] == "glibc" else None


def reuse_large_blocks() -> None:
    """For a server, before threads start. By default each thread keeps its own freed blocks, which
    adds up to more than the server's limits. So all share one heap, which shrinks only on request.
    """
    _set({_ARENA_MAX: 1, _MMAP_THRESHOLD: 2**25, _TRIM_THRESHOLD: -1})


def reuse_huge_blocks() -> None:
    """For training, where each library makes its own passing copies of an encoder's weights."""
    _set({_MMAP_MAX: 0, _TRIM_THRESHOLD: 2**28})


def release_free_blocks() -> None:
    if _glibc:
        _glibc.malloc_trim(0)


def _set(settings: dict[int, int]) -> None:
    if _glibc:
        for setting, value in settings.items():
            _glibc.mallopt(setting, value)
