"""Work spread over threads, with results in order and memory bounded."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import chain, islice


def ordered_map[In, Out](
    work: Callable[[In], Out], jobs: Iterable[In], threads: int
) -> Iterator[Out]:
    """Like `Executor.map`, but reads only a few jobs ahead of the consumer."""
    jobs = iter(jobs)
    first = list(islice(jobs, 2))
    if len(first) < 2 or threads == 1:
        yield from map(work, chain(first, jobs))
        return
    pool = ThreadPoolExecutor(threads)
    pending: deque[Future[Out]] = deque()
    try:
        for job in chain(first, jobs):
            pending.append(pool.submit(work, job))
            if len(pending) > 2 * threads:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)
