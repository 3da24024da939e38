"""The k-means that the methods for one view start from."""

from dataclasses import dataclass

import torch
from pydantic import NonNegativeInt
from torch import Tensor
from torch.nn import functional

from ..clustering.centroids import k_means, k_means_from, some_of
from ..clustering.neighbours import nearest_neighbours
from ..engine.groups import Groups
from ..engine.representation import Representation
from ..engine.runner import Run
from .pretraining import AutoencoderMethod

NEIGHBOURS = 10
MOST_CODES = 10_000  # among more, as many hops would not reach as far
FEWEST_A_CLUSTER = 50  # with fewer, neighbours lead out of a cluster


@dataclass(repr=False, eq=False, kw_only=True)
class KMeansStart(AutoencoderMethod):
    """An autoencoder's codes have several k-means optima of about one cost, so chance picks."""

    start_hops: NonNegativeInt = 30  # the authors take 0

    def partition(self, run: Run, found: Representation) -> Groups:
        plain, enough = super().partition(run, found), FEWEST_A_CLUSTER * self.k
        if not self.start_hops:
            return plain
        if len(run.distinct) < enough:
            run.remark(f"Start: one k-means, as start_hops needs {enough:,} different samples.")
            return plain
        rows = run.distinct[some_of(len(run.distinct), max(MOST_CODES, enough))]
        best = steadied(plain, found.points, rows, self.start_hops, run.seed_for("k-means"))
        taken = "first, as with start_hops=0" if best is plain else "second, which the authors lack"
        run.remark(f"Start: of two k-means, the {taken}.")
        return best


def steadied(plain: Groups, codes: Tensor, rows: Tensor, hops: int, seed: int) -> Groups:
    """`plain`, or a k-means that better keeps the neighbours among `rows` together.

    It starts from those codes averaged with their neighbours, which draws a long group together.
    """
    walks, count = Walks(codes[rows], hops), len(plain.start())
    start = k_means(walks.averaged(codes[rows]), count, seed)
    second = Groups.around(k_means_from(codes, start), codes)
    return max(plain, second, key=lambda one: walks.share_staying(one.cluster[rows], count))


class Walks:
    """Random walks from every code. A hop stays put, or goes to one of the nearest others."""

    def __init__(self, codes: Tensor, hops: int) -> None:
        others = torch.from_numpy(nearest_neighbours(codes.cpu().numpy(), NEIGHBOURS))
        self.ends = torch.cat([torch.arange(len(codes))[:, None], others], 1).to(codes.device)
        self.hops = hops

    def averaged(self, values: Tensor) -> Tensor:
        """For each code, the mean of the values where its walks end."""
        for _ in range(self.hops):
            values = functional.embedding_bag(self.ends, values, mode="mean")
        return values

    def share_staying(self, cluster: Tensor, count: int) -> float:
        """Of a cluster's walks, those that end in it. Small clusters count as much as large."""
        members = functional.one_hot(cluster, count).float()
        staying = (self.averaged(members) * members).sum(0)
        return float((staying / members.sum(0).clamp(min=1)).mean())
