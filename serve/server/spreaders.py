"""The threads that spread a graph's features, before its nodes join the queue."""

import asyncio
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from ...core.inputs.spreading import BLOCK_VALUES, Spreading
from ...core.inputs.vectors import Vectors
from ..wire.graph_messages import SentGraph

LARGE_FROM = 2**20  # bytes


class Spreaders:
    """Large graphs take turns, since spreading one takes several times its bytes."""

    def __init__(self, workers: int) -> None:
        self._small, self._large = ThreadPoolExecutor(workers), ThreadPoolExecutor(1)

    async def rows(
        self, graph: SentGraph, spreading: Spreading, cost: int
    ) -> tuple[Vectors, list[str]]:
        waiting = [graph]

        def work() -> tuple[Vectors, list[str]]:
            features, edges = waiting[0]
            return spreading.rows(
                np.array_split(features, 1 + features.size // BLOCK_VALUES), edges
            )

        try:
            threads = self._large if cost >= LARGE_FROM else self._small
            return await asyncio.get_running_loop().run_in_executor(threads, work)
        finally:
            waiting.clear()  # cancelled work stays in the threads' queue until its turn

    def close(self) -> None:
        for threads in (self._small, self._large):
            threads.shutdown(wait=False, cancel_futures=True)
