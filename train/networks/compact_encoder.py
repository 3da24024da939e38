"""The encoders that `auto` trains from scratch: one for images, and one for vectors."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from ..data.training_set import TrainingSet
from ..sharding import ShardedSequential
from .head import TYPICAL_SHARE
from .unit_encoder import UnitEncoder

HIDDEN_SIZE = 256
GLANCE = 16  # the side at which an image's look is compared with the training set's


class CompactEncoder(UnitEncoder):
    kind = "compact"

    def __init__(self, height: int, width: int, channels: int, code_size: int) -> None:
        super().__init__(height=height, width=width, channels=channels, code_size=code_size)
        layers: list[nn.Module] = []
        self._glance = min(height, GLANCE), min(width, GLANCE)
        self._register_look(channels * self._glance[0] * self._glance[1])
        for outputs, kernel in ((32, 5), (64, 3), (128, 3)):
            convolution = nn.Conv2d(channels, outputs, kernel, 2, kernel // 2, bias=False)
            layers += [convolution, nn.BatchNorm2d(outputs), nn.ReLU(inplace=True)]
            channels, height, width = outputs, (height + 1) // 2, (width + 1) // 2
        self.layers = ShardedSequential(
            *layers,
            nn.Flatten(),
            *_hidden_layer(channels * height * width),
            nn.Linear(HIDDEN_SIZE, code_size),
        )

    def _look(self, inputs: Tensor) -> Tensor:
        if inputs.shape[2:] != self._glance:
            inputs = functional.interpolate(inputs, self._glance, mode="bilinear")
        return inputs.flatten(1)


class CompactDenseEncoder(UnitEncoder):
    kind = "compact-dense"

    usual_size: Tensor

    def __init__(self, size: int, code_size: int) -> None:
        super().__init__(size=size, code_size=code_size)
        self._register_look(size)
        self.register_buffer("usual_size", torch.zeros(()))
        self.layers = nn.Sequential(
            *_hidden_layer(size), *_hidden_layer(HIDDEN_SIZE), nn.Linear(HIDDEN_SIZE, code_size)
        )

    def learn_usual_look(self, data: TrainingSet, view: int, strangeness: float) -> None:
        sizes = data.map(lambda inputs: inputs.square().mean(1), view)
        self.usual_size.copy_(sizes.quantile(TYPICAL_SHARE))
        super().learn_usual_look(data, view, strangeness)

    def unexplained(self, inputs: Tensor) -> Tensor:
        """Unlike an image, a vector can lie far out along the usual axes too."""
        beyond = (inputs.square().mean(1) - self.usual_size).clamp(min=0)
        return super().unexplained(inputs) + beyond


def compact_encoder_for(data: TrainingSet, view: int, code_size: int) -> UnitEncoder:
    shape = data.views[view].shape
    if data.is_images(view):
        return CompactEncoder(shape[1], shape[2], shape[3], code_size)
    return CompactDenseEncoder(shape[1], code_size)


def _hidden_layer(inputs: int) -> list[nn.Module]:
    linear = nn.Linear(inputs, HIDDEN_SIZE, bias=False)
    return [linear, nn.BatchNorm1d(HIDDEN_SIZE), nn.ReLU(inplace=True)]
