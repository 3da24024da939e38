"""The training set, held as uint8 on the training device, and its batches."""

import hashlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor


def to_signed(pixels: Tensor) -> Tensor:
    """uint8 (N, H, W, C) to the networks' input: (N, C, H, W) in -1..1, channels-last in memory."""
    return pixels.permute(0, 3, 1, 2).float() / 127.5 - 1


@dataclass(frozen=True)
class Batch:
    rows: Tensor  # (B,) positions in the training set
    views: list[Tensor]  # one network input a view
    present: Tensor  # (B, V) whether the sample has that view


class TrainingSet:
    def __init__(self, views: Sequence[NDArray[np.uint8]], device: torch.device) -> None:
        digest = hashlib.sha256()
        for view in views:
            digest.update(str(view.shape).encode())
            digest.update(view.data)
        self.fingerprint = digest.hexdigest()
        self.device = device
        self.views = [torch.from_numpy(view).to(device) for view in views]
        self.present = torch.ones(len(self), len(views), dtype=torch.bool, device=device)

    def __len__(self) -> int:
        return len(self.views[0])

    def subset(self, rows: Tensor) -> "TrainingSet":
        if len(rows) == len(self):
            return self
        return TrainingSet([view[rows].cpu().numpy() for view in self.views], self.device)

    def batch(self, rows: Tensor) -> Batch:
        views = [to_signed(view.index_select(0, rows)) for view in self.views]
        return Batch(rows, views, self.present[rows])

    def in_order(self, batch_size: int = 256) -> Iterator[Batch]:
        return map(self.batch, torch.arange(len(self), device=self.device).split(batch_size))
