"""Deep Convolutional Self-Paced Clustering (Chen et al., 2021), Algorithm 1."""

from dataclasses import dataclass
from typing import Annotated, Any, ClassVar

import torch
from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt
from torch import Tensor

from ..core.errors import InputError
from .augmentation import Distortion
from .autoencoder import ConvAutoencoder
from .centroids import assign_leaving_none_empty, k_means
from .data import Batch
from .descriptor import describe
from .estimator import Clusterer, Fitted
from .head import Head
from .losses import mean_squared_error
from .pretraining import pretrain_autoencoder
from .runner import Run, Stage


@dataclass(repr=False, eq=False, kw_only=True)
class DCSPC(Clusterer):
    """The paper's method. The defaults are its Table 2."""

    method: ClassVar[str] = "dcspc"

    augment: bool = False
    code_size: PositiveInt = 10
    pretrain_epochs: PositiveInt = 400
    pretrain_learning_rate: PositiveFloat = 1e-3
    epochs: NonNegativeInt = 100  # T
    learning_rate: PositiveFloat = 1e-4
    gamma: NonNegativeFloat = 0.5
    tolerance: Annotated[float, Field(ge=0, le=1)] = 0.001  # delta

    def checked_settings(self, strict: bool = False) -> dict[str, Any]:
        if self.n_clusters is None:
            raise InputError("dcspc needs the number of clusters. Give -k (n_clusters in Python).")
        return super().checked_settings(strict)

    def _train(self, run: Run) -> Fitted:
        assert self.n_clusters
        network = pretrain_autoencoder(  # eq. 6
            run,
            code_size=self.code_size,
            epochs=self.pretrain_epochs,
            batch_size=self.batch_size,
            learning_rate=self.pretrain_learning_rate,
            augment=self.augment,
            later_epochs=self.epochs / 2,  # eq. 17 usually ends fine-tuning early
        )
        codes = network.encoder.encode(run.data)
        centroids = k_means(codes, self.n_clusters, run.seed_for("k-means"))  # M, fixed from here
        self._fine_tune(run, network, centroids, assign_leaving_none_empty(codes, centroids))
        codes = network.encoder.encode(run.data)
        head = Head.of(centroids)
        head.calibrate_outliers(codes)
        return Fitted(network.encoder, head, codes, describe(run.data.views[0]))

    def _fine_tune(
        self, run: Run, network: ConvAutoencoder, centroids: Tensor, assigned: Tensor
    ) -> None:
        admitted = torch.ones_like(assigned, dtype=torch.bool)  # v

        def forward(images: Tensor) -> tuple[Tensor, Tensor]:
            codes, rebuilt = network(images)
            return codes, mean_squared_error(rebuilt, images)

        def sample_losses(codes: Tensor, rebuilding: Tensor, clusters: Tensor) -> Tensor:
            return rebuilding + self.gamma * mean_squared_error(
                codes, centroids[clusters]
            )  # eq. 15

        def step(batch: Batch) -> Tensor:
            images = Distortion()(batch.views[0], run.generator) if self.augment else batch.views[0]
            with run.autocast():
                losses = sample_losses(*forward(images), assigned[batch.rows])
            return (admitted[batch.rows] * losses).mean()  # eq. 11

        def refresh(epoch: int) -> bool:
            clean = [forward(batch.views[0]) for batch in run.data.in_order()]
            codes, rebuilding = map(torch.cat, zip(*clean, strict=True))
            before = assigned.clone()
            assigned.copy_(assign_leaving_none_empty(codes, centroids))  # eq. 13
            losses = sample_losses(codes, rebuilding, assigned)
            admitted.copy_(admit(losses, epoch / self.epochs))
            return bool((assigned != before).float().mean() < self.tolerance)  # eq. 17

        settings = {"k": self.n_clusters, "gamma": self.gamma, "tolerance": self.tolerance}
        state = {"centroids": centroids, "assigned": assigned, "admitted": admitted}
        sizes = (self.epochs, self.batch_size, self.learning_rate)
        run.train(Stage("fine-tuning", network, step, *sizes, settings, refresh, state))


def admit(losses: Tensor, progress: float) -> Tensor:
    """The easy samples, when `progress` is t / T."""
    pace = losses.mean() + progress * losses.std(correction=0)  # eq. 9
    return losses <= pace  # eq. 16
