"""The directions along which neighbours agree: slow feature analysis, on a neighbour graph.

Light, pose and background vary most, but smoothly. What tells kinds apart may vary little, and it
hardly changes from a sample to its neighbours.
"""

import numpy as np

from .graph import Codes, Graph, at_unit_length
from .linear import Axes

FIT_ON = 4000
MOST_AXES = 64
SAMPLES_AN_AXIS = 4  # with fewer, some direction is steady by chance
NEIGHBOURS = 10
ROUNDS = 2  # the second has the better neighbours that the first has found
LEAST_JITTER = 0.1  # or a few near copies would make a direction count without bound


class SteadyDirections:
    def __init__(self, codes: Codes) -> None:
        sample = codes[:: -(-len(codes) // FIT_ON)]
        self._axes = Axes(sample)
        self._count = int(np.clip(len(sample) // SAMPLES_AN_AXIS, 2, MOST_AXES))
        whitened = self._axes.whitened(sample, self._count)
        self._turn = np.diag(np.sqrt(self._axes.spreads[: self._count]))
        for _ in range(ROUNDS):
            graph = Graph(self(sample), int(np.clip(len(sample) // 6, 1, NEIGHBOURS)))
            agreements, turn = np.linalg.eigh(whitened.T @ (graph.walk @ whitened) / len(sample))
            agreements = agreements.clip(1e-3, 1)
            self._turn = turn * np.sqrt(agreements / (1 - agreements + LEAST_JITTER))

    def __call__(self, codes: Codes) -> Codes:
        """At unit length, with each direction weighted by its signal over its jitter."""
        return at_unit_length(self._axes.whitened(codes, self._count) @ self._turn)
