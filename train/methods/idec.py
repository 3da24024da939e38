"""Improved Deep Embedded Clustering (Guo et al., 2017)."""

from dataclasses import dataclass
from typing import ClassVar

from pydantic import NonNegativeFloat
from torch import Tensor

from ..engine.runner import Run
from ..networks.autoencoder import Autoencoder
from ..networks.soft_assignments import divergence, soft_assignments
from .dec import DEC, Loss


@dataclass(repr=False, eq=False, kw_only=True)
class IDEC(DEC):
    """DEC with the decoder kept, so that the codes go on describing their inputs."""

    method: ClassVar[str] = "idec"

    gamma: NonNegativeFloat = 0.1

    def loss(self, run: Run, network: Autoencoder, centroids: Tensor) -> Loss:
        def loss(inputs: Tensor, target: Tensor) -> Tensor:
            with run.autocast():
                codes, rebuilding = network.codes_and_errors(inputs)
            clustering = divergence(target, soft_assignments(codes, centroids))
            return rebuilding.mean() + self.gamma * clustering

        return loss
