"""The centroid table that turns a code into a cluster. export/head_graph.py has it in ONNX."""

from typing import Any, Literal, NamedTuple, Self

import torch
from torch import Tensor, nn

Kernel = Literal["student", "softmax"]

TYPICAL_SHARE = 0.98  # of the training images score below the outlier threshold of 1


class Outputs(NamedTuple):
    """The ONNX graph's outputs, by these names."""

    cluster: Tensor  # (N,)
    confidence: Tensor  # (N,) the score of that cluster
    scores: Tensor  # (N, K), each row summing to 1
    embedding: Tensor  # (N, D)
    outlier_score: Tensor  # (N,)


def squared_distances(codes: Tensor, centroids: Tensor) -> Tensor:
    """(N, M), as one matrix product."""
    lengths = codes.square().sum(1, keepdim=True) + centroids.square().sum(1)
    return (lengths - 2 * codes @ centroids.T).clamp(min=0)


def best_of_each(logits: Tensor, owners: Tensor, count: int) -> Tensor:
    """(N, count): the highest among each owner's columns."""
    lowest = logits.new_full((len(logits), count), -torch.inf)
    return lowest.scatter_reduce(1, owners.expand_as(logits), logits, "amax")


class Head(nn.Module):
    """A cluster may own several centroids, and scores as its best one."""

    centroids: Tensor  # (M, D)
    centroid_cluster: Tensor  # (M,)
    bias: Tensor  # (M,)
    outlier_distance: Tensor  # the distance to the nearest centroid that scores 1

    def __init__(
        self, n_centroids: int, code_size: int, n_clusters: int, kernel: Kernel, temperature: float
    ) -> None:
        super().__init__()
        self.n_clusters, self.kernel, self.temperature = n_clusters, kernel, temperature
        self.register_buffer("centroids", torch.zeros(n_centroids, code_size))
        self.register_buffer("centroid_cluster", torch.arange(n_centroids))
        self.register_buffer("bias", torch.zeros(n_centroids))
        self.register_buffer("outlier_distance", torch.ones(()))

    @classmethod
    def of(
        cls,
        centroids: Tensor,
        centroid_cluster: Tensor | None = None,
        kernel: Kernel = "student",
        temperature: float = 1.0,
    ) -> Self:
        n_clusters = len(centroids) if centroid_cluster is None else int(centroid_cluster.max()) + 1
        head = cls(len(centroids), centroids.shape[1], n_clusters, kernel, temperature)
        head.centroids.copy_(centroids)
        if centroid_cluster is not None:
            head.centroid_cluster.copy_(centroid_cluster)
        return head.to(centroids.device)

    @classmethod
    @torch.no_grad()
    def of_layer(cls, weight: Tensor, bias: Tensor, codes: Tensor) -> Self:
        """Scores as the softmax of a linear layer, with its centroids among `codes`.

        -|z - m|^2 / T is 2 z.m / T, less a term of z and a term of m. So with m = T w / 2 + c, any
        T and c give the layer's scores, and those that fit the codes make distances meaningful.
        """
        weight = weight - weight.mean(0)
        own = weight[(codes @ weight.T + bias).argmax(1)]
        own, centre = own - own.mean(0), own.mean(0)
        reach = float(((codes * own).sum() / own.square().sum().clamp(min=1e-12)).clamp(min=1e-2))
        centroids = codes.mean(0) + reach * (weight - centre)
        head = cls.of(centroids, kernel="softmax", temperature=2 * reach)
        lengths = centroids.square().sum(1)
        head.bias.copy_(bias + (lengths - lengths.mean()) / head.temperature)
        head.calibrate_outliers(codes)
        return head

    @property
    def config(self) -> dict[str, Any]:
        return {
            "n_centroids": self.centroids.shape[0],
            "code_size": self.centroids.shape[1],
            "n_clusters": self.n_clusters,
            "kernel": self.kernel,
            "temperature": self.temperature,
        }

    def calibrate_outliers(self, codes: Tensor) -> None:
        distances = squared_distances(codes, self.centroids).amin(1).sqrt()
        self.outlier_distance.copy_(distances.quantile(TYPICAL_SHARE).clamp(min=1e-2))

    def forward(self, codes: Tensor) -> Outputs:
        distances = squared_distances(codes, self.centroids)  # (N, M)
        scores = self.cluster_logits(codes, distances).softmax(1)  # (N, K)
        outlier_score = distances.amin(1).sqrt() / self.outlier_distance
        return Outputs(scores.argmax(1), scores.amax(1), scores, codes, outlier_score)

    def cluster_logits(self, codes: Tensor, distances: Tensor) -> Tensor:
        return self.logits(distances)

    def renumber(self, new_ids: Tensor) -> None:
        """Cluster i becomes `new_ids[i]`."""
        self.centroid_cluster = new_ids[self.centroid_cluster]

    def logits(self, distances: Tensor) -> Tensor:
        """(N, K) from the squared distances to all centroids: each cluster's best."""
        scaled = distances / self.temperature
        logits = self.bias - (scaled.log1p() if self.kernel == "student" else scaled)
        return best_of_each(logits, self.centroid_cluster, self.n_clusters)
