"""Adaptive Self-Paced Clustering (Guo et al., 2020), from which DCSPC takes its pace."""

from dataclasses import dataclass
from typing import ClassVar

from pydantic import PositiveFloat

from .dcspc import DCSPC


@dataclass(repr=False, eq=False, kw_only=True)
class ASPC(DCSPC):
    """A fully connected encoder is drawn to fixed centroids, without its decoder."""

    method: ClassVar[str] = "aspc"

    convolution: bool = False
    keep_decoder: bool = False
    learning_rate: PositiveFloat = 1e-4
