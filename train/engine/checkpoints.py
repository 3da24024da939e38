"""One stage's progress as a safetensors file: weights, optimiser, state and curve."""

from dataclasses import dataclass, field
from pathlib import Path

from safetensors import SafetensorError
from torch import Tensor, nn

from ...core.errors import TrainingError
from .adam import Adam
from .tensor_files import Contents, nested, read_contents, under, write_contents


@dataclass
class Checkpoint:
    """`save` reads the live objects, and `restore` writes into them."""

    path: Path | None
    network: nn.Module
    optimizer: Adam
    state: dict[str, Tensor]
    losses: list[float] = field(default_factory=list)  # one for each finished epoch
    finished: bool = False

    def save(self) -> None:
        if self.path is None:
            return
        tensors = nested("network", self.network.state_dict()) | nested("state", self.state)
        for index, slots in enumerate(self.optimizer.state):
            tensors |= nested(f"optimizer/{index}", slots)
        progress = {"losses": self.losses, "finished": self.finished}
        write_contents(self.path, Contents(tensors, progress))

    def restore(self, other: Path | None = None) -> bool:
        path = other or self.path
        if path is None or not path.exists():
            return False
        try:
            tensors, progress = read_contents(path)
        except SafetensorError as error:
            raise TrainingError(
                f"The checkpoint {path} is damaged. Delete it to run that stage again."
            ) from error
        self.losses, self.finished = progress["losses"], progress["finished"]
        self.network.load_state_dict(under("network", tensors))
        for name, value in under("state", tensors).items():
            self.state[name].copy_(value)
        for index, slots in enumerate(self.optimizer.state):
            for name, value in under(f"optimizer/{index}", tensors).items():
                slots[name].copy_(value)
        return True
