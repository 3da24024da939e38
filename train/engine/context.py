"""Where and how one fit runs."""

from dataclasses import dataclass, field
from pathlib import Path

import torch

from ...core.progress import Progress
from ..devices import DeviceName


@dataclass(frozen=True)
class Context:
    seed: int
    device: torch.device
    bfloat16: bool = False
    folder: Path | None = None  # for checkpoints and saved steps
    progress: Progress = field(default_factory=Progress)
    wanted_device: DeviceName = "cpu"
