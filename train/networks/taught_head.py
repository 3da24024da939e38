"""The head of a model that has learned from answers. export/head_graph.py has it in ONNX."""

from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

from .head import Head, squared_distances

SKETCH_SIZE = 24  # enough to know a sample by, and too little to draw it from
PINNED_LOGIT = 30.0


class TaughtHead(Head):
    """Logistic regression on the code, and on which centroids it is near.

    A *pin* is a small ball around an answered sample that this would get wrong. Within it, the
    answer holds. The centroids still give the outlier score.
    """

    weight: Tensor  # (D + M, K)
    offset: Tensor  # (K,)
    sketch: Tensor  # (D, S), from a code to where the pins are
    pins: Tensor  # (P, S)
    pin_cluster: Tensor  # (P,)
    pin_reach: Tensor  # (P,) squared radii. The first pin has none, so that there always is one.

    def __init__(
        self, n_centroids: int, code_size: int, n_clusters: int, temperature: float, n_pins: int = 1
    ) -> None:
        super().__init__(n_centroids, code_size, n_clusters, "softmax", temperature)
        sketch = torch.randn(code_size, SKETCH_SIZE, generator=torch.Generator().manual_seed(0))
        self.register_buffer("weight", torch.zeros(code_size + n_centroids, n_clusters))
        self.register_buffer("offset", torch.zeros(n_clusters))
        self.register_buffer("sketch", torch.linalg.qr(sketch)[0].contiguous())
        self.register_buffer("pins", torch.zeros(n_pins, self.sketch.shape[1]))
        self.register_buffer("pin_cluster", torch.zeros(n_pins, dtype=torch.long))
        self.register_buffer("pin_reach", -torch.ones(n_pins))

    @property
    def config(self) -> dict[str, Any]:
        return super().config | {"kernel": "taught", "n_pins": len(self.pins)}

    def features(self, codes: Tensor, distances: Tensor) -> Tensor:
        return torch.cat([codes, (-distances / self.temperature).softmax(1)], 1)

    def pinned(self, codes: Tensor) -> Tensor:
        """(N,) clusters, or -1. In float64, or near copies could not have different answers."""
        least, pin = squared_distances((codes @ self.sketch).double(), self.pins.double()).min(1)
        return torch.where(least < self.pin_reach[pin], self.pin_cluster[pin], -1)

    def cluster_logits(self, codes: Tensor, distances: Tensor) -> Tensor:
        logits = self.features(codes, distances) @ self.weight + self.offset
        pinned = self.pinned(codes)
        answers = PINNED_LOGIT * functional.one_hot(pinned.clamp(min=0), self.n_clusters)
        return torch.where(pinned[:, None] >= 0, answers, logits)

    def renumber(self, new_ids: Tensor) -> None:
        super().renumber(new_ids)
        old_ids = new_ids.argsort()
        self.weight, self.offset = self.weight[:, old_ids], self.offset[old_ids]
        self.pin_cluster = new_ids[self.pin_cluster]
