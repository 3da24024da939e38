"""What every encoder has in common: it can be rebuilt from its config."""

from typing import Any, ClassVar, Self

from torch import Tensor, nn

from ..data.training_set import TrainingSet


class Encoder(nn.Module):
    """Maps images in -1..1, (N, C, H, W), or scaled features, (N, D), to codes."""

    kind: ClassVar[str]

    def __init__(self, **arguments: Any) -> None:
        super().__init__()
        self.config = {"kind": self.kind, **arguments}

    def stored_weights(self) -> dict[str, Tensor]:
        """Give the weights under names that `from_stored` will always know."""
        return dict(self.state_dict())

    @classmethod
    def from_stored(cls, config: dict[str, Any], weights: dict[str, Tensor]) -> Self:
        encoder = cls(**config)
        encoder.load_state_dict(weights)
        return encoder

    def encode(self, data: TrainingSet, view: int = 0) -> Tensor:
        """The codes of the samples that have the view, undistorted and in full precision."""
        return data.map(self.eval(), view)

    def recode(self, codes: Tensor, their_encoder: "Encoder") -> Tensor | None:
        """Another encoder's codes as this one's, if that can be had without the images."""
        return None
