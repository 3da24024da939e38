"""How good a clustering looks, judged without labels."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from .neighbours import nearest_neighbours

NO_STRUCTURE_BELOW, CLEAR_FROM = 0.5, 0.9


@dataclass(frozen=True)
class Quality:
    cluster_sizes: list[int]
    separation: float  # 1 if look-alikes always share a cluster, 0 if they do so only by chance

    @property
    def has_structure(self) -> bool:
        return self.separation >= NO_STRUCTURE_BELOW

    def __str__(self) -> str:
        if not self.has_structure:
            verdict = "The data shows no cluster structure at this k: these groups are arbitrary."
        elif self.separation < CLEAR_FROM:
            verdict = "The clusters overlap, so look at the doubtful images."
        else:
            verdict = "Look-alike images nearly always share a cluster."
        sizes = self.cluster_sizes
        return (
            f"{len(sizes)} clusters of {min(sizes):,} to {max(sizes):,} images. "
            f"Separation {self.separation:.2f} (0 is chance, 1 is perfect). {verdict}"
        )


def separation(looks: NDArray[np.float32], clusters: NDArray[np.int64]) -> float:
    """How often neighbours in `looks`, which training has not shaped, share a cluster."""
    distinct = np.unique(looks, axis=0, return_index=True)[1]  # a copy always agrees
    looks, clusters = looks[distinct], clusters[distinct]
    shares = np.bincount(clusters) / len(clusters)
    chance = float(shares @ shares)
    if chance == 1:
        return 0.0
    neighbours = nearest_neighbours(looks, int(np.clip(len(looks) / len(shares) / 4, 1, 10)))
    agreement = float(np.mean(clusters[neighbours] == clusters[:, None]))
    return max(0.0, (agreement - chance) / (1 - chance))
