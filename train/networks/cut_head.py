"""The head of a model that is another cut of its tree. export/head_graph.py has it in ONNX."""

from typing import Any

import torch
from torch import Tensor

from .head import Head, best_of_each, squared_distances


class CutHead(Head):
    """The head that was trained picks its cluster, and the nearest leaf within that decides.

    So every cut nests in the coarser ones.
    """

    leaves: Tensor  # (L, D)
    leaf_origin: Tensor  # (L,) its cluster in `uncut`
    leaf_cluster: Tensor  # (L,)

    def __init__(self, uncut: Head, n_leaves: int, n_clusters: int, temperature: float) -> None:
        n_centroids, code_size = uncut.centroids.shape
        super().__init__(n_centroids, code_size, n_clusters, "softmax", temperature)
        self.uncut = uncut
        self.centroids.copy_(uncut.centroids)
        self.outlier_distance.copy_(uncut.outlier_distance)
        self.register_buffer("leaves", torch.zeros(n_leaves, code_size))
        self.register_buffer("leaf_origin", torch.zeros(n_leaves, dtype=torch.long))
        self.register_buffer("leaf_cluster", torch.zeros(n_leaves, dtype=torch.long))

    @property
    def config(self) -> dict[str, Any]:
        own = {"kernel": "cut", "n_leaves": len(self.leaves), "uncut": self.uncut.config}
        return super().config | own

    def cluster_logits(self, codes: Tensor, distances: Tensor) -> Tensor:
        nearness = -squared_distances(codes, self.leaves) / self.temperature
        nearest = best_of_each(nearness, self.leaf_origin, self.uncut.n_clusters)
        coarse = self.uncut.cluster_logits(codes, distances)[:, self.leaf_origin]
        logits = coarse + (nearness - nearest[:, self.leaf_origin])
        return best_of_each(logits, self.leaf_cluster, self.n_clusters)
