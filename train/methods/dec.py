"""Deep Embedded Clustering (Xie et al., 2016), and its convolutional form (Guo et al., 2018)."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import ClassVar

from pydantic import PositiveFloat
from torch import Tensor, nn

from ..data.training_set import Batch
from ..engine.groups import Groups
from ..engine.representation import Representation
from ..engine.runner import Run
from ..engine.settings import Share
from ..networks.autoencoder import Autoencoder
from ..networks.soft_assignments import divergence, sharpened, soft_assignments
from .fine_tuning import FineTuningMethod, ending_at, has_settled, long_enough
from .start import KMeansStart

Loss = Callable[[Tensor, Tensor], Tensor]  # of a batch's inputs and its rows of P


@dataclass(repr=False, eq=False, kw_only=True)
class DEC(KMeansStart, FineTuningMethod):
    """The encoder and the centroids learn a sharpened copy of their own assignments."""

    method: ClassVar[str] = "dec"

    tolerance: Share = 0.001

    def refine(self, run: Run, found: Representation, groups: Groups) -> Representation:
        (network,), centroids = found.autoencoders, nn.Parameter(groups.start())
        assignments = soft_assignments(found.points, centroids.detach())
        target, assigned = sharpened(assignments), assignments.argmax(1)
        loss = self.loss(run, network, centroids)

        def step(batch: Batch) -> Tensor:
            return loss(self._augmented(run, batch.views[0]), target[batch.rows])

        def refresh(epoch: int) -> bool:
            assignments = soft_assignments(network.encoder.encode(run.data), centroids)
            target.copy_(sharpened(assignments))
            return has_settled(assigned, assignments.argmax(1), self.tolerance)

        stage = self._stage([network, centroids], step, refresh, target=target, assigned=assigned)
        run.train(long_enough(stage, run))
        return ending_at([centroids], found, run)

    def loss(self, run: Run, network: Autoencoder, centroids: Tensor) -> Loss:
        def loss(inputs: Tensor, target: Tensor) -> Tensor:
            with run.autocast():
                codes = network.encoder(inputs)
            return divergence(target, soft_assignments(codes, centroids))

        return loss


@dataclass(repr=False, eq=False, kw_only=True)
class ConvDEC(DEC):
    method: ClassVar[str] = "convdec"

    convolution: bool = True
    learning_rate: PositiveFloat = 1e-3
