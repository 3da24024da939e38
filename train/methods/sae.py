"""The two-step baselines: an autoencoder, then k-means on its codes."""

from dataclasses import dataclass
from typing import ClassVar

from .start import KMeansStart


@dataclass(repr=False, eq=False, kw_only=True)
class SAE(KMeansStart):
    """With the fully connected autoencoder."""

    method: ClassVar[str] = "sae"


@dataclass(repr=False, eq=False, kw_only=True)
class CAE(SAE):
    """With the convolutional one."""

    method: ClassVar[str] = "cae"

    convolution: bool = True
