"""What every encoder has in common: it can be rebuilt from its config."""

from typing import Any, ClassVar

import torch
from torch import Tensor, nn

from ..core.errors import ModelError
from .data import TrainingSet


class Encoder(nn.Module):
    """Maps images in -1..1, (N, C, H, W), to codes, (N, D)."""

    kind: ClassVar[str]

    def __init__(self, **arguments: Any) -> None:
        super().__init__()
        self.config = {"kind": self.kind, **arguments}

    @torch.no_grad()
    def encode(self, data: TrainingSet, view: int = 0) -> Tensor:
        """The codes of the undistorted images, in full precision."""
        self.eval()
        return torch.cat([self(batch.views[view]) for batch in data.in_order()])

    def recode(self, codes: Tensor, their_encoder: "Encoder") -> Tensor | None:
        """Another encoder's codes as this one's, if that can be had without the images."""
        return None

    @staticmethod
    def from_config(config: dict[str, Any]) -> "Encoder":
        arguments = dict(config)
        kind = arguments.pop("kind")
        for subclass in Encoder.__subclasses__():
            if subclass.kind == kind:
                return subclass(**arguments)
        raise ModelError(f"This release has no encoder of kind {kind!r}. Upgrade dcspc.")
