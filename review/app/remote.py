"""Calls the learner in its own process, where its imports and its sums hold up no click."""

import logging
import os
import signal
import threading
import uuid
from typing import Any

from ...core.errors import DcspcError
from ...core.sources.workers import start_worker
from .order import Order

NICENESS = 10
MAY_GROW = {"LOKY_MAX_MEMORY_LEAK_SIZE": "1e18"}  # or loky replaces it once it has gained 300 MB

_learners: dict[str, Any] = {}  # in that process


class Remote:
    """One call runs at a time. After a crash, the next call starts another process."""

    def __init__(self, order: Order) -> None:
        self._order, self._key, self._lock = order, uuid.uuid4().hex, threading.Lock()
        self._process: Any = None
        self._is_open = self._is_closed = False

    def __call__(self, name: str, *arguments: object) -> Any:
        from loky import BrokenProcessPool

        with self._lock:
            if self._is_closed:
                raise DcspcError("The review has ended.")
            try:
                self._process = self._process or start_process()
                if not self._is_open:
                    self._process.submit(_open, self._key, self._order).result()
                    self._is_open = True
                return self._process.submit(_call, self._key, name, *arguments).result()
            except BrokenProcessPool as error:
                self._process, self._is_open = None, False
                raise DcspcError(
                    "The learner's process was killed, perhaps for lack of memory."
                ) from error

    def close(self) -> None:
        """At once. All that the learner writes appears whole or not at all."""
        self._is_closed = True
        if self._process:
            end_process(self._process)


def start_process() -> Any:
    from loky import ProcessPoolExecutor

    return ProcessPoolExecutor(1, initializer=_begin, initargs=(os.getpid(),), env=MAY_GROW)


def end_process(process: Any) -> None:
    process.shutdown(kill_workers=True)


def _begin(parent: int) -> None:
    start_worker(parent)
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C reaches both, and the parent ends this
    logging.getLogger("dcspc").handlers = [logging.StreamHandler()]
    if hasattr(os, "nice"):
        os.nice(NICENESS)


def _open(key: str, order: Order) -> None:
    from .learner import Learner

    _learners[key] = Learner(order)


def _call(key: str, name: str, *arguments: object) -> Any:
    return getattr(_learners[key], name)(*arguments)
