"""Semi-supervised Deep Embedded Clustering (Ren et al., 2019)."""

from dataclasses import dataclass
from typing import ClassVar

import torch
from pydantic import NonNegativeFloat
from torch import Tensor
from torch.nn import functional

from ..clustering.centroids import k_means_from
from ..clustering.guided_centroids import seeded_centroids
from ..data.guidance import Examples, Pairs
from ..engine.groups import Groups
from ..engine.representation import Representation
from ..engine.runner import Run
from ..networks.autoencoder import Autoencoder
from .dec import DEC, Loss


@dataclass(repr=False, eq=False, kw_only=True)
class SDEC(DEC):
    """DEC, with pairs of samples that are known to be the same or different."""

    method: ClassVar[str] = "sdec"
    needs_guidance: ClassVar[bool] = True

    pairs: Pairs | None = None
    examples: Examples | None = None
    pair_weight: NonNegativeFloat = 10.0

    def partition(self, run: Run, found: Representation) -> Groups:
        unguided, codes = super().partition(run, found), found.points
        if not run.guidance.names:
            return unguided
        start = seeded_centroids(codes, unguided.start(), run.guidance)
        return Groups.around(k_means_from(codes, start), codes)

    def loss(self, run: Run, network: Autoencoder, centroids: Tensor) -> Loss:
        clustering = super().loss(run, network, centroids)
        margin = float(functional.pdist(centroids.detach()).median().clamp(min=1e-6))
        pairs, same = (torch.from_numpy(one) for one in run.guidance.all_pairs(run.seed))
        # A random batch holds next to no whole pair, so pairs are drawn apart from it. Most random
        # pairs are different ones, which say least, so each kind is drawn equally often.
        chances = torch.where(same, 1 / same.sum(), 1 / (~same).sum()).cumsum(0, dtype=torch.double)

        def loss(inputs: Tensor, target: Tensor) -> Tensor:
            count = min(len(pairs), max(1, self.batch_size // 4))
            draws = torch.rand(count, generator=run.generator, dtype=torch.double) * chances[-1]
            picked = torch.searchsorted(chances, draws)
            ends = run.data.inputs(0, pairs[picked].T.flatten().to(inputs.device))
            with run.autocast():
                first, second = network.encoder(self._augmented(run, ends)).float().chunk(2)
            guided = pair_loss(first, second, same[picked].to(inputs.device), margin)
            return clustering(inputs, target) + self.pair_weight * guided

        return loss if len(pairs) else clustering


def pair_loss(first: Tensor, second: Tensor, same: Tensor, margin: float) -> Tensor:
    """Draws the same together, and the different apart until they are a margin from each other.

    The paper rewards any distance between different ones, which has no bound.
    """
    distances = (first - second).norm(dim=1) / margin
    return torch.where(same, distances, (1 - distances).clamp(min=0)).square().mean()
