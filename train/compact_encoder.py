"""The encoder that `auto` trains from scratch."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from .data import TrainingSet
from .descriptor import FIT_ON, principal_axes
from .encoder import Encoder
from .head import TYPICAL_SHARE

GLANCE = 16  # the side at which an image's look is compared with the training set's
LOOKS = 48  # principal components that stand for "like the training set"
STRANGENESS = 0.8  # the last number of a code, for the strangest of the typical images


class CompactEncoder(Encoder):
    """Codes are a unit vector, and one more number: how unlike the training set the image looks.

    Centroids have 0 there, so it adds the same to every squared distance. It moves no softmax
    score, only the outlier score, for which a network trained to ignore differences is no guide.
    """

    kind = "compact"

    usual_look: Tensor
    look_axes: Tensor
    strangeness_scale: Tensor

    def __init__(self, height: int, width: int, channels: int, code_size: int) -> None:
        super().__init__(height=height, width=width, channels=channels, code_size=code_size)
        layers: list[nn.Module] = []
        look_size = channels * min(height, GLANCE) * min(width, GLANCE)
        self._glance = min(height, GLANCE), min(width, GLANCE)
        for outputs, kernel in ((32, 5), (64, 3), (128, 3)):
            convolution = nn.Conv2d(channels, outputs, kernel, 2, kernel // 2, bias=False)
            layers += [convolution, nn.BatchNorm2d(outputs), nn.ReLU(inplace=True)]
            channels, height, width = outputs, (height + 1) // 2, (width + 1) // 2
        self.layers = nn.Sequential(
            *layers,
            nn.Flatten(),
            nn.Linear(channels * height * width, 256, bias=False),
            nn.BatchNorm1d(256),
            nn.ReLU(inplace=True),
            nn.Linear(256, code_size),
        )
        self.register_buffer("usual_look", torch.zeros(look_size))
        self.register_buffer("look_axes", torch.zeros(look_size, min(LOOKS, look_size // 4)))
        self.register_buffer("strangeness_scale", torch.zeros(()))

    def direction(self, images: Tensor) -> Tensor:
        return functional.normalize(self.layers(images).float())

    def forward(self, images: Tensor) -> Tensor:
        strangeness = self.strangeness_scale * self.unexplained(images)
        return torch.cat([self.direction(images), strangeness[:, None]], 1)

    def learn_usual_look(self, data: TrainingSet, rows: Tensor) -> Tensor:
        """Learn from the images at `rows`, and return the last number of every image's code."""
        sample = data.batch(rows[:: -(-len(rows) // FIT_ON)]).views[0]
        # With nearly as many components as images, no new image would look usual.
        count = min(self.look_axes.shape[1], max(1, len(sample) // 20))
        mean, axes = principal_axes(self._look(sample), count)
        self.usual_look.copy_(mean)
        self.look_axes[:, :count] = axes
        unexplained = torch.cat([self.unexplained(batch.views[0]) for batch in data.in_order()])
        usual = unexplained[rows].quantile(TYPICAL_SHARE).clamp(min=1e-4)
        self.strangeness_scale.copy_(STRANGENESS / usual)
        return self.strangeness_scale * unexplained

    def unexplained(self, images: Tensor) -> Tensor:
        look = self._look(images) - self.usual_look
        return (look - look @ self.look_axes @ self.look_axes.T).square().mean(1)

    def _look(self, images: Tensor) -> Tensor:
        if images.shape[2:] != self._glance:
            images = functional.interpolate(images, self._glance, mode="bilinear")
        return images.flatten(1)
