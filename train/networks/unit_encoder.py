"""What the encoders that `auto` trains from scratch share."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from ..data.descriptor import FIT_ON, principal_axes
from ..data.training_set import TrainingSet
from .encoder import Encoder
from .head import TYPICAL_SHARE

LOOKS = 48  # principal components that stand for "like the training set"


class UnitEncoder(Encoder):
    """Codes are a unit vector, and one more number: how unlike the training set the input looks.

    Centroids have 0 there, so it adds the same to every squared distance. It moves no softmax
    score, only the outlier score, for which a network trained to ignore differences is no guide.
    """

    layers: nn.Module
    usual_look: Tensor
    look_axes: Tensor
    strangeness_scale: Tensor

    def direction(self, inputs: Tensor) -> Tensor:
        return functional.normalize(self.layers(inputs).float())

    def forward(self, inputs: Tensor) -> Tensor:
        strangeness = self.strangeness_scale * self.unexplained(inputs)
        return torch.cat([self.direction(inputs), strangeness[:, None]], 1)

    def learn_usual_look(self, data: TrainingSet, view: int, strangeness: float) -> None:
        """`strangeness` is the last number of a code, for the strangest of the typical images."""
        rows = data.rows_with(view)
        sample = data.inputs(view, rows[:: -(-len(rows) // FIT_ON)])
        # With nearly as many components as images, no new image would look usual.
        count = min(self.look_axes.shape[1], max(1, len(sample) // 20))
        mean, axes = principal_axes(self._look(sample), count)
        self.usual_look.copy_(mean)
        self.look_axes[:, :count] = axes
        usual = data.map(self.unexplained, view).quantile(TYPICAL_SHARE).clamp(min=1e-4)
        self.strangeness_scale.copy_(strangeness / usual)

    def unexplained(self, inputs: Tensor) -> Tensor:
        look = self._look(inputs) - self.usual_look
        return (look - look @ self.look_axes @ self.look_axes.T).square().mean(1)

    def _look(self, inputs: Tensor) -> Tensor:
        return inputs

    def _register_look(self, size: int) -> None:
        self.register_buffer("usual_look", torch.zeros(size))
        self.register_buffer("look_axes", torch.zeros(size, min(LOOKS, max(1, size // 4))))
        self.register_buffer("strangeness_scale", torch.zeros(()))
