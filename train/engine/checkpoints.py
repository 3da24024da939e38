"""One stage's progress as a safetensors file: weights, optimiser, state and curve."""

from dataclasses import dataclass, field
from pathlib import Path

import torch
from safetensors import SafetensorError
from torch import Tensor, nn

from ...core.errors import TrainingError
from .tensor_files import Contents, nested, read_contents, under, write_contents


@dataclass
class Checkpoint:
    """`save` reads the live objects, and `restore` writes into them."""

    path: Path | None
    network: nn.Module
    optimizer: torch.optim.Optimizer
    state: dict[str, Tensor]
    losses: list[float] = field(default_factory=list)  # one for each finished epoch
    finished: bool = False

    def save(self) -> None:
        if self.path is None:
            return
        tensors = nested("network", self.network.state_dict()) | nested("state", self.state)
        for index, slots in self.optimizer.state_dict()["state"].items():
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
        parameters = [one for group in self.optimizer.param_groups for one in group["params"]]
        for index, parameter in enumerate(parameters):
            for name, value in under(f"optimizer/{index}", tensors).items():
                # Fused optimisers walk raw memory, so a moment needs its parameter's layout.
                slot = torch.empty_like(parameter if value.ndim else value, device=parameter.device)
                self.optimizer.state[parameter][name] = slot.copy_(value)
        return True
