"""The stage that the autoencoder methods start with."""

from torch import Tensor

from .augmentation import Distortion
from .autoencoder import ConvAutoencoder
from .data import Batch
from .losses import mean_squared_error
from .runner import Run, Stage


def pretrain_autoencoder(
    run: Run,
    *,
    code_size: int,
    epochs: int,
    batch_size: int,
    learning_rate: float,
    augment: bool,
    later_epochs: float,
) -> ConvAutoencoder:
    """Minimise the reconstruction error. An augmented image is both input and target."""
    _, height, width, channels = run.data.views[0].shape
    network = run.build(lambda: ConvAutoencoder(height, width, channels, code_size))

    def step(batch: Batch) -> Tensor:
        images = Distortion()(batch.views[0], run.generator) if augment else batch.views[0]
        with run.autocast():
            _, rebuilt = network(images)
        return mean_squared_error(rebuilt, images).mean()

    settings = {"code_size": code_size, "augment": augment}
    stage = Stage("pretraining", network, step, epochs, batch_size, learning_rate, settings)
    stage.later_epochs = later_epochs
    run.train(stage)
    return network
