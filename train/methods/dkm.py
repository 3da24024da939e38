"""Deep k-Means (Moradi Fard et al., 2020), in its pretrained form."""

from dataclasses import dataclass
from typing import ClassVar

from pydantic import NonNegativeFloat, PositiveFloat
from torch import Tensor, nn

from ..data.training_set import Batch
from ..engine.groups import Groups
from ..engine.representation import Representation
from ..engine.runner import Run
from ..networks.head import squared_distances
from .fine_tuning import FineTuningMethod, as_for_sums, ending_at
from .start import KMeansStart


@dataclass(repr=False, eq=False, kw_only=True)
class DKM(KMeansStart, FineTuningMethod):
    """The k-means loss is made smooth, so that gradients move the centroids too."""

    method: ClassVar[str] = "dkm"

    gamma: NonNegativeFloat | None = None  # None is the authors': code size / input size
    alpha: PositiveFloat = 1000.0

    def refine(self, run: Run, found: Representation, groups: Groups) -> Representation:
        (network,), centroids = found.autoencoders, nn.Parameter(groups.start())
        gamma = as_for_sums(found, run) if self.gamma is None else self.gamma

        def step(batch: Batch) -> Tensor:
            with run.autocast():
                codes, rebuilding = network.codes_and_errors(self._augmented(run, batch.views[0]))
            return (rebuilding + gamma * soft_k_means(codes, centroids, self.alpha)).mean()

        run.train(self._stage([network, centroids], step))
        return ending_at([centroids], found, run)


def soft_k_means(codes: Tensor, centroids: Tensor, alpha: float) -> Tensor:
    """(N,) squared distances under a softmin over the centroids, as a mean over the code."""
    distances = squared_distances(codes, centroids)
    return ((-alpha * distances).softmax(1) * distances).sum(1) / codes.shape[1]
