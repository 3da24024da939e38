"""One node of a graph, once its neighbours' features have been spread to it."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True, slots=True)
class Node:
    id: str
    features: Any  # as they were given
    spread: NDArray[np.float32]
    error: str
    has_twin: Callable[[Any], bool]  # whether another node has these features
