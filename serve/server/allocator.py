"""How glibc's malloc treats the large blocks of a server that has its process to itself.

By default each thread keeps its own freed blocks, which adds up to more than the server's limits.
Blocks that go back to the system must be paged in again, which stalls all callers for a large
request. So all threads share one heap, and it shrinks only when the server is quiet
or memory is short.
"""

import ctypes
import platform

_TRIM_THRESHOLD, _MMAP_THRESHOLD, _ARENA_MAX = -1, -3, -8  # of mallopt

_glibc = ctypes.CDLL(None) if platform.libc_ver()[0] == "glibc" else None


def reuse_large_blocks() -> None:
    """Call it before threads start."""
    if _glibc:
        for setting, value in ((_ARENA_MAX, 1), (_MMAP_THRESHOLD, 2**25), (_TRIM_THRESHOLD, -1)):
            _glibc.mallopt(setting, value)


def release_free_blocks() -> None:
    if _glibc:
        _glibc.malloc_trim(0)
