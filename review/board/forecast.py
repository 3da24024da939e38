"""What the learner last made of a pile."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from .catalogue import Rows


@dataclass(frozen=True, eq=False)
class Forecast:
    pile: str  # the catalogue's key
    steps: str  # the checksum of those that it has learned from
    revision: str  # of the model on disk
    is_saved: bool
    groups: list[int | None]  # of each cluster; None for a class that only answers have made
    taught_names: list[str]  # those that come from answers, and "" for the others
    ranked: NDArray[np.int32]  # (rows, up to 4): its cluster, then the next classes' best, or -1
    scores: NDArray[np.float32]  # of those classes
    outlier_score: NDArray[np.float32]
    follows_group: NDArray[np.bool_]  # so a merge, a split or an undo can take it along at once

    @cached_property
    def surest_first(self) -> Rows:
        """Very many may be all but certain. Of those, the nearest to a centroid lead."""
        return np.lexsort((self.outlier_score, -self.scores[:, 0].round(2)))
