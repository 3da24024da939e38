"""Progress with time left: a live bar on a terminal, a line now and then in a log."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import BarColumn, TextColumn
from rich.progress import Progress as RichProgress

LOG_EVERY_SECONDS = 10.0


def duration(seconds: float) -> str:
    if seconds < 90:
        return f"{max(seconds, 1):.0f} s"
    if seconds < 5400:
        return f"{seconds / 60:.0f} min"
    return f"{seconds / 3600:.1f} h"


class Task:
    """One piece of work whose size is known."""

    def __init__(self, progress: "Progress", title: str, total: float, done: float) -> None:
        self.title, self.total, self.done = title, total, done
        self._progress = progress
        self._done_at_start = done
        self._started = self._logged = time.monotonic()
        self.bar = RichProgress(
            TextColumn("{task.description}", markup=False),
            BarColumn(),
            TextColumn("{task.fields[status]}", markup=False),
            console=progress.console,
            transient=True,
            refresh_per_second=4,
            redirect_stdout=False,
        )
        self._row = self.bar.add_task(title, total=total, completed=int(done), status="")

    @property
    def elapsed(self) -> float:
        return time.monotonic() - self._started

    def seconds_for(self, units: float) -> float:
        """How long so much work takes at the pace seen so far."""
        return units * self.elapsed / max(self.done - self._done_at_start, 1e-9)

    def advance(self, units: float = 1, detail: str = "") -> None:
        self.done += units
        left = duration(self.seconds_for(self.total - self.done))
        status = f"{self.done:.0f}/{self.total:.0f}, {left} left" + (detail and f", {detail}")
        if self._progress.live:
            self.bar.update(self._row, completed=self.done, status=status)
        elif time.monotonic() - self._logged > LOG_EVERY_SECONDS:
            self._logged = time.monotonic()
            self._progress.say(f"{self.title}: {status}")


class Progress:
    """Writes to standard error, so that results can go down a pipe."""

    def __init__(self, verbose: bool = False) -> None:
        self.console = Console(stderr=True, quiet=not verbose, highlight=False, emoji=False)
        self.live = verbose and self.console.is_terminal

    def say(self, text: object) -> None:
        self.console.print(str(text), markup=False, soft_wrap=True)

    @contextmanager
    def task(self, title: str, total: float, done: float = 0) -> Iterator[Task]:
        task = Task(self, title, total, done)
        if self.live:
            with task.bar:
                yield task
        else:
            yield task
