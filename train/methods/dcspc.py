"""Deep Convolutional Self-Paced Clustering (Chen et al., 2021), Algorithm 1."""

from dataclasses import dataclass
from typing import ClassVar

import torch
from pydantic import NonNegativeFloat, PositiveFloat
from torch import Tensor

from ..clustering.centroids import assign_leaving_none_empty
from ..data.training_set import Batch
from ..engine.groups import Groups
from ..engine.representation import Representation
from ..engine.runner import Run
from ..engine.settings import Share
from ..networks.losses import mean_squared_error
from .fine_tuning import FineTuningMethod, ending_at, has_settled, long_enough
from .start import KMeansStart


@dataclass(repr=False, eq=False, kw_only=True)
class DCSPC(KMeansStart, FineTuningMethod):
    """The paper's method. Its Table 2 gives the defaults, and its Tables 5 and 6 the switches."""

    method: ClassVar[str] = "dcspc"

    convolution: bool = True  # CNN
    keep_decoder: bool = True  # LSP
    self_paced: bool = True  # SPL
    # Not the paper's 0.0001, at which training ends long before the codes reach the centroids.
    learning_rate: PositiveFloat = 1e-3
    gamma: NonNegativeFloat = 0.5
    tolerance: Share = 0.001  # delta

    def refine(self, run: Run, found: Representation, groups: Groups) -> Representation:
        (network,), centroids = found.autoencoders, groups.start()  # from eq. 6; M stays fixed
        assigned = assign_leaving_none_empty(found.points, centroids)  # s
        admitted = torch.ones_like(assigned, dtype=torch.bool)  # v

        def forward(images: Tensor) -> tuple[Tensor, Tensor]:
            if self.keep_decoder:
                return network.codes_and_errors(images)
            return network.encoder(images).float(), images.new_zeros(len(images))

        def sample_losses(codes: Tensor, rebuilding: Tensor, clusters: Tensor) -> Tensor:
            clustering = mean_squared_error(codes, centroids[clusters])  # eq. 7
            return rebuilding + self.gamma * clustering  # eq. 15

        def step(batch: Batch) -> Tensor:
            images = self._augmented(run, batch.views[0])
            with run.autocast():
                losses = sample_losses(*forward(images), assigned[batch.rows])
            return (admitted[batch.rows] * losses).mean()  # eq. 11

        def refresh(epoch: int) -> bool:
            codes, rebuilding = map(torch.cat, zip(*map(forward, run.data.in_order()), strict=True))
            now = assign_leaving_none_empty(codes, centroids)  # eq. 13
            if self.self_paced:
                admitted.copy_(admit(sample_losses(codes, rebuilding, now), epoch / self.epochs))
            return has_settled(assigned, now, self.tolerance)  # eq. 17

        trained = network if self.keep_decoder else network.encoder
        state = {"centroids": centroids, "assigned": assigned, "admitted": admitted}
        run.train(long_enough(self._stage([trained], step, refresh, **state), run))
        return ending_at([centroids], found, run)


def admit(losses: Tensor, progress: float) -> Tensor:
    """The easy samples, when `progress` is t / T."""
    pace = losses.mean() + progress * losses.std(correction=0)  # eq. 9
    return losses <= pace  # eq. 16
