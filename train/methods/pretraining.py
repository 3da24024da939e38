"""What the methods that start from an autoencoder share: its settings and its pretraining."""

from dataclasses import dataclass
from typing import Annotated, Any

from pydantic import BeforeValidator, PositiveFloat, PositiveInt
from torch import Tensor

from ...core.errors import InputError
from ..clustering.centroids import assign_leaving_none_empty
from ..data.augmentation import Distortion
from ..data.training_set import Batch
from ..engine.estimator import Clusterer, Start
from ..engine.groups import Groups
from ..engine.representation import Representation
from ..engine.runner import Run, Stage
from ..networks.autoencoder import Autoencoder
from ..networks.conv_autoencoder import ConvAutoencoder
from ..networks.dense_autoencoder import DenseAutoencoder
from ..networks.head import Head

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

    def recorded_settings(self) -> dict[str, Any]:
        return super().recorded_settings() | {"pretrain_epochs": self._pretrain_epochs}

    def represent(self, run: Run) -> Representation:
        return Representation.of_one(self.pretrain(run), run.data)

    def partition(self, run: Run, found: Representation) -> Groups:
        return Groups.by_k_means(found.points, self.k, run.seed_for("k-means"))

    def fit_head(
        self, found: Representation, groups: Groups, seed: int, start: Start = ()
    ) -> list[Head]:
        heads = [
            head or Head.of(groups.centroids_in(found, view))
            for view, head in enumerate(start or [None] * len(found.views))
        ]
        for head, view in zip(heads, found.views, strict=True):
            if len(heads) == 1:  # one of several views need not tell every cluster apart
                assign_leaving_none_empty(view.codes, head.centroids)
            head.calibrate_outliers(view.codes)
        return heads

    def pretrain(self, run: Run, view: int = 0) -> Autoencoder:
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
        stage.later_epochs = (len(views) - view - 1) * self._pretrain_epochs + self.later_epochs(
            run
        )
        run.train(stage)
        return network

    def _augmented(self, run: Run, inputs: Tensor, anyway: bool = False) -> Tensor:
        """Images are distorted with `augment` or `anyway`. Vectors never are."""
        if (self.augment or anyway) and inputs.ndim == 4:
            return Distortion()(inputs, run.generator)
        return inputs

    def later_epochs(self, run: Run) -> float:
        """The work after pretraining, in its epochs, for the expected time."""
        return 0
