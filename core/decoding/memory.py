"""Bounds the memory that images take while they are decoded, however many threads do that.

A small file can hold a huge picture. So a decoder reads the header, and claims its memory here.
"""

import threading
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from contextvars import ContextVar
from functools import cache, wraps

from ..allocator import release_free_blocks
from ..errors import ImageError
from ..machine import MEBIBYTE, usable_cores, usable_memory

NEGLIGIBLE = MEBIBYTE // 2
WORTH_RELEASING = 64 * MEBIBYTE

Grant = Callable[[int], AbstractContextManager[object]]  # holds so many bytes, or raises

_grant: ContextVar[Grant | None] = ContextVar("grant", default=None)
_claims: ContextVar[list[ExitStack] | None] = ContextVar("claims", default=None)
_making = threading.Lock()


class NotHere(BaseException):
    """The image is to be decoded elsewhere, or not at all. It passes a decoder's `except`."""


class Budget:
    """Images wait until they fit in `shared` bytes. One of up to `most` is decoded alone."""

    def __init__(self, shared: int, most: int) -> None:
        self.shared, self.most = shared, most
        self.beyond_shared: AbstractContextManager[object] = nullcontext()  # held by such a one
        self._taken, self._changed = 0, threading.Condition()

    @contextmanager
    def grant(self, size: int, is_wanted: Callable[[], bool] = lambda: True) -> Iterator[None]:
        if size > self.most:
            raise ImageError(
                f"would take about {size // MEBIBYTE:,} MiB to decode, and the memory limit leaves "
                f"{self.most // MEBIBYTE:,}: make it smaller, or give dcspc more memory"
            )
        with self._changed:
            while self._taken and self._taken + size > self.shared:
                self._changed.wait(0.1)
                if not is_wanted():
                    raise NotHere
            self._taken += size
        try:
            with self.beyond_shared if size > self.shared else nullcontext():
                yield
        finally:
            with self._changed:
                self._taken -= size
                self._changed.notify_all()


def default_shared_bytes() -> int:
    """Enough for a photograph on each core."""
    return min(usable_memory() // 4, max(4, usable_cores()) * 256 * MEBIBYTE)


def process_budget() -> Budget:
    with _making:  # `cache` alone would give threads that come together one each
        return _made_once()


@cache
def _made_once() -> Budget:
    return Budget(default_shared_bytes(), usable_memory() * 2 // 3)


@contextmanager
def granted_by(grant: Grant) -> Iterator[None]:
    """In this thread, in place of the process's budget."""
    token = _grant.set(grant)
    try:
        yield
    finally:
        _grant.reset(token)


def one_image[**Arguments, Result](
    function: Callable[Arguments, Result],
) -> Callable[Arguments, Result]:
    """For a function that decodes an image and returns something small. It frees the claim."""

    @wraps(function)
    def holding(*arguments: Arguments.args, **named: Arguments.kwargs) -> Result:
        claims: list[ExitStack] = []
        token = _claims.set(claims)
        try:
            return function(*arguments, **named)
        finally:
            _claims.reset(token)
            for held in claims:
                held.close()

    return holding


def claim(size: int) -> None:
    """Only the first counts: to wait for more while holding some could be for ever."""
    if size > NEGLIGIBLE and (claims := _claims.get()) is not None and not claims:
        claims.append(held := ExitStack())
        held.enter_context((_grant.get() or process_budget().grant)(size))
        if size > WORTH_RELEASING and not _grant.get():  # or each thread's heap keeps its blocks
            held.callback(release_free_blocks)


def claim_values(pixels: int, bands: int, value_bytes: int, frames: int = 1) -> None:
    """For an array: two copies of it all, and one frame's scaling unless it is a plain picture."""
    scaling = 0 if value_bytes == 1 and bands in (1, 3) else value_bytes + 4
    claim(pixels * (bands * (2 * frames * value_bytes + scaling) + 6))
