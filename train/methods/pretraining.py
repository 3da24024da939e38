"""What the methods that start from an autoencoder share: its settings and its pretraining."""

from dataclasses import dataclass
from typing import Annotated, Any

from pydantic import BeforeValidator, PositiveFloat, PositiveInt
from torch import Tensor

from ...core.errors import InputError
from ..clustering.centroids import k_means
from ..data.augmentation import Distortion
from ..data.training_set import Batch
from ..engine.estimator import Clusterer
from ..engine.runner import Run, Stage
from ..networks.autoencoder import Autoencoder
from ..networks.conv_autoencoder import ConvAutoencoder
from ..networks.dense_autoencoder import DenseAutoencoder

Sizes = Annotated[
    tuple[PositiveInt, ...],
    BeforeValidator(lambda sizes: sizes.split(",") if isinstance(sizes, str) else sizes),
]


@dataclass(repr=False, eq=False, kw_only=True)
class AutoencoderMethod(Clusterer):
    convolution: bool = False  # for images; vectors always get the fully connected network
    hidden_sizes: Sizes = (500, 500, 2000)  # of the fully connected encoder
    code_size: PositiveInt = 10
    augment: bool = False
    pretrain_epochs: PositiveInt | None = None  # 400 with convolution or augment, and else 50
    pretrain_learning_rate: PositiveFloat = 1e-3

    @property
    def _pretrain_epochs(self) -> int:
        return int(self.pretrain_epochs or (400 if self.convolution or self.augment else 50))

    def _recorded_settings(self) -> dict[str, Any]:
        return super()._recorded_settings() | {"pretrain_epochs": self._pretrain_epochs}

    def _start(self, run: Run) -> tuple[Autoencoder, Tensor, Tensor]:
        """The pretrained network, its codes, and their k-means centroids."""
        network = self._pretrain(run)
        codes = network.encoder.encode(run.data)
        return network, codes, k_means(codes, self._k, run.seed_for("k-means"))

    def _pretrain(self, run: Run, view: int = 0) -> Autoencoder:
        """Minimise the reconstruction error. An augmented image is both input and target."""
        views = range(len(run.data.views))
        if self.augment and not any(map(run.data.is_images, views)):
            raise InputError("Only images can be rotated and shifted. Leave out --augment.")
        # All that is in here, and nothing else, keeps another method from reusing the stage.
        settings: dict[str, Any] = {"code_size": self.code_size, "augment": self.augment}
        shape = run.data.inputs(view, run.data.rows_with(view)[:1]).shape[1:]
        network: Autoencoder
        if self.convolution and run.data.is_images(view):
            channels, height, width = shape
            network = run.build(lambda: ConvAutoencoder(height, width, channels, self.code_size))
        else:
            network = run.build(lambda: DenseAutoencoder(shape, self.hidden_sizes, self.code_size))
            settings["hidden_sizes"] = list(map(int, self.hidden_sizes))

        def step(batch: Batch) -> Tensor:
            inputs = self._augmented(run, batch.views[view])
            with run.autocast():
                return network.codes_and_errors(inputs)[1].mean()

        sizes = self._pretrain_epochs, self.batch_size, self.pretrain_learning_rate
        stage = Stage(run.name_for("pretraining", view), network, step, *sizes, settings)
        stage.rows, stage.shared = run.data.rows_with(view), True
        stage.later_epochs = (len(views) - view - 1) * self._pretrain_epochs + self._later(run)
        run.train(stage)
        return network

    def _augmented(self, run: Run, inputs: Tensor) -> Tensor:
        return Distortion()(inputs, run.generator) if self.augment and inputs.ndim == 4 else inputs

    def _later(self, run: Run) -> float:
        """The work after pretraining, in its epochs, for the expected time."""
        return 0
