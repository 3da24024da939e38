"""The paper's convolutional autoencoder (its Table 2), for images of any size."""

from typing import NamedTuple

from torch import Tensor, nn
from torch.nn import functional

from ..sharding import ShardedSequential
from .autoencoder import Autoencoder
from .encoder import Encoder


class _Axis(NamedTuple):
    """What the three stride-2 convolutions make of one side of the image."""

    first: int
    second: int
    third: int
    third_padding: int

    @classmethod
    def of(cls, side: int) -> "_Axis":
        first = (side + 1) // 2
        second = (first + 1) // 2
        # An odd map is covered exactly without padding: 28 pixels become 14, 7 and 3.
        padding = 0 if second % 2 and second > 1 else 1
        return cls(first, second, (second + 2 * padding - 3) // 2 + 1, padding)


class ConvEncoder(Encoder):
    kind = "conv"

    def __init__(self, height: int, width: int, channels: int, code_size: int) -> None:
        super().__init__(height=height, width=width, channels=channels, code_size=code_size)
        down, across = _Axis.of(height), _Axis.of(width)
        self.layers = ShardedSequential(
            nn.Conv2d(channels, 32, 5, stride=2, padding=2),
            nn.ReLU(inplace=True),
            nn.Conv2d(32, 64, 5, stride=2, padding=2),
            nn.ReLU(inplace=True),
            nn.Conv2d(64, 128, 3, stride=2, padding=(down.third_padding, across.third_padding)),
            nn.ReLU(inplace=True),
            nn.Flatten(),
            nn.Linear(128 * down.third * across.third, code_size),
        )

    def forward(self, images: Tensor) -> Tensor:
        codes: Tensor = self.layers(images)
        return codes


class SubpixelDeconv(nn.Module):
    """A 5x5 transposed convolution of stride 2, computed as a 3x3 one and a pixel shuffle.

    The numbers are the same. CPU kernels run the transposed form slowly when it has one output
    channel, and this form takes a seventh of that time.
    """

    def __init__(self, in_channels: int, out_channels: int) -> None:
        super().__init__()
        self.deconv = nn.ConvTranspose2d(in_channels, out_channels, 5, 2, 2, output_padding=1)

    def forward(self, maps: Tensor) -> Tensor:
        weight, bias = self.deconv.weight, self.deconv.bias
        assert bias is not None
        inputs, outputs = weight.shape[:2]
        # Even and odd output pixels each see every other tap: (in, out, y, y parity, x, x parity).
        taps = functional.pad(weight, (0, 1, 0, 1)).reshape(inputs, outputs, 3, 2, 3, 2)
        kernels = taps.flip(2, 4).permute(1, 3, 5, 0, 2, 4).reshape(4 * outputs, inputs, 3, 3)
        phases = functional.conv2d(maps, kernels, bias.repeat_interleave(4), padding=1)
        return functional.pixel_shuffle(phases, 2)


class ConvDecoder(nn.Module):
    def __init__(self, height: int, width: int, channels: int, code_size: int) -> None:
        super().__init__()
        self.height, self.width = height, width
        down, across = _Axis.of(height), _Axis.of(width)
        padding = (down.third_padding, across.third_padding)
        self.layers = ShardedSequential(
            nn.Linear(code_size, 128 * down.third * across.third),
            nn.ReLU(inplace=True),
            nn.Unflatten(1, (128, down.third, across.third)),
            nn.ConvTranspose2d(
                128, 64, 3, 2, padding, (1 - down.second % 2, 1 - across.second % 2)
            ),
            nn.ReLU(inplace=True),
            nn.ConvTranspose2d(64, 32, 5, 2, 2, (1 - down.first % 2, 1 - across.first % 2)),
            nn.ReLU(inplace=True),
            SubpixelDeconv(32, channels),
        )

    def forward(self, codes: Tensor) -> Tensor:
        images: Tensor = self.layers(codes)
        return images[:, :, : self.height, : self.width]


class ConvAutoencoder(Autoencoder):
    kind = "conv-autoencoder"

    def __init__(self, height: int, width: int, channels: int, code_size: int) -> None:
        super().__init__(height=height, width=width, channels=channels, code_size=code_size)
        self.encoder = ConvEncoder(height, width, channels, code_size)
        self.decoder = ConvDecoder(height, width, channels, code_size)
        for name, parameter in self.named_parameters():
            if name.endswith("bias"):
                nn.init.zeros_(parameter)
            else:
                nn.init.xavier_uniform_(parameter)
