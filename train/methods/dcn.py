"""Deep Clustering Network (Yang et al., 2017)."""

from dataclasses import dataclass
from typing import ClassVar

import torch
from pydantic import NonNegativeFloat, NonNegativeInt
from torch import Tensor
from torch.nn import functional

from ..clustering.centroids import k_means_from, nearest
from ..data.training_set import Batch
from ..engine.groups import Groups
from ..engine.representation import Representation
from ..engine.runner import Run
from ..networks.losses import mean_squared_error
from .fine_tuning import FineTuningMethod, as_for_sums, ending_at
from .start import KMeansStart

FIRST_COUNT = 100.0  # the codes that a centroid counts as having seen, so that it starts steady
K_MEANS_EVERY = 10  # epochs


@dataclass(repr=False, eq=False, kw_only=True)
class DCN(KMeansStart, FineTuningMethod):
    """Steps of the network alternate with steps of an online k-means."""

    method: ClassVar[str] = "dcn"

    epochs: NonNegativeInt = 50
    gamma: NonNegativeFloat | None = None  # None is the authors': code size / input size

    def refine(self, run: Run, found: Representation, groups: Groups) -> Representation:
        (network,), centroids = found.autoencoders, groups.start()
        counts = torch.full_like(centroids[:, 0], FIRST_COUNT)
        gamma = as_for_sums(found, run) if self.gamma is None else self.gamma

        def step(batch: Batch) -> Tensor:
            with run.autocast():
                codes, rebuilding = network.codes_and_errors(self._augmented(run, batch.views[0]))
            with torch.no_grad():
                clean = network.encoder(batch.views[0]) if self.augment else codes
                now = nearest(clean, centroids)
                follow(centroids, counts, clean, now)
            return (rebuilding + gamma * mean_squared_error(codes, centroids[now])).mean()

        def refresh(epoch: int) -> bool:
            if (epoch + 1) % K_MEANS_EVERY == 0:
                centroids.copy_(k_means_from(network.encoder.encode(run.data), centroids))
            return False

        run.train(self._stage([network], step, refresh, centroids=centroids, counts=counts))
        return ending_at([centroids], found, run)


def follow(centroids: Tensor, counts: Tensor, codes: Tensor, assigned: Tensor) -> None:
    """Each code moves its centroid 1 / count of the way. That is a running mean, so all at once."""
    members = functional.one_hot(assigned, len(centroids)).to(codes)  # (B, K)
    counts += members.sum(0)
    centroids += members.T @ (codes - centroids[assigned]) / counts[:, None]
