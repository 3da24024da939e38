"""What every encoder has in common: it can be rebuilt from its config."""

from typing import Any, ClassVar

from torch import Tensor, nn

from ..core.errors import ModelError
from .data import TrainingSet

_KINDS: dict[str, type["Encoder"]] = {}


class Encoder(nn.Module):
    """Maps images in -1..1, (N, C, H, W), or scaled features, (N, D), to codes."""

    kind: ClassVar[str]

    def __init_subclass__(cls) -> None:
        if "kind" in vars(cls):
            _KINDS[cls.kind] = cls

    def __init__(self, **arguments: Any) -> None:
        super().__init__()
        self.config = {"kind": self.kind, **arguments}

    def encode(self, data: TrainingSet, view: int = 0) -> Tensor:
        """The codes of the samples that have the view, undistorted and in full precision."""
        return data.map(self.eval(), view)

    def recode(self, codes: Tensor, their_encoder: "Encoder") -> Tensor | None:
        """Another encoder's codes as this one's, if that can be had without the images."""
        return None

    @staticmethod
    def from_config(config: dict[str, Any]) -> "Encoder":
        arguments = dict(config)
        if (kind := arguments.pop("kind")) not in _KINDS:
            raise ModelError(f"This release has no encoder of kind {kind!r}. Upgrade dcspc.")
        return _KINDS[kind](**arguments)
