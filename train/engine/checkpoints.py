"""One stage's progress as a safetensors file: weights, optimiser, state and curve."""

import json
from dataclasses import dataclass, field
from pathlib import Path

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save
from torch import Tensor, nn

from ...core.errors import TrainingError
from ...core.files import replacing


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
        tensors = {f"network/{name}": value for name, value in self.network.state_dict().items()}
        tensors |= {f"state/{name}": value for name, value in self.state.items()}
        for index, slots in self.optimizer.state_dict()["state"].items():
            tensors |= {f"optimizer/{index}/{name}": value for name, value in slots.items()}
        packed = {name: value.contiguous() for name, value in tensors.items()}
        progress = json.dumps({"losses": self.losses, "finished": self.finished})
        self.path.parent.mkdir(parents=True, exist_ok=True)
        with replacing(self.path) as out:
            out.write(save(packed, {"progress": progress}))

    def restore(self, other: Path | None = None) -> bool:
        path = other or self.path
        if path is None or not path.exists():
            return False
        try:
            with safe_open(path, "pt") as file:
                progress = json.loads(file.metadata()["progress"])
                tensors = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
        except SafetensorError as error:
            raise TrainingError(
                f"The checkpoint {path} is damaged. Delete it to run that stage again."
            ) from error
        self.losses, self.finished = progress["losses"], progress["finished"]
        self.network.load_state_dict(_under("network/", tensors))
        for name, value in _under("state/", tensors).items():
            self.state[name].copy_(value)
        parameters = [one for group in self.optimizer.param_groups for one in group["params"]]
        for index, parameter in enumerate(parameters):
            for name, value in _under(f"optimizer/{index}/", tensors).items():
                # Fused optimisers walk raw memory, so a moment needs its parameter's layout.
                slot = torch.empty_like(parameter if value.ndim else value, device=parameter.device)
                self.optimizer.state[parameter][name] = slot.copy_(value)
        return True


def _under(prefix: str, tensors: dict[str, Tensor]) -> dict[str, Tensor]:
    return {name.removeprefix(prefix): t for name, t in tensors.items() if name.startswith(prefix)}
