"""The training set, held as it was prepared on the training device, and its batches."""

import hashlib
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from .scaling import FeatureScaling, scaling_for


@dataclass(frozen=True)
class Batch:
    rows: Tensor  # (B,) positions in the training set
    views: list[Tensor]  # one network input a view
    present: Tensor  # (B, V) whether the sample has that view


class TrainingSet:
    """A view is uint8 (N, H, W, C) or float32 (N, D). The rows of a missing one are never read."""

    def __init__(
        self,
        views: Sequence[NDArray[Any]],
        device: torch.device,
        present: NDArray[np.bool_] | None = None,
        of_bands: Collection[int] = (),  # the views whose channels are not colours
    ) -> None:
        self.of_bands = of_bands
        if present is None:
            present = np.ones((len(views[0]), len(views)), bool)
        digest = hashlib.sha256()
        for view in views if present.all() else (*views, np.ascontiguousarray(present)):
            digest.update(str(view.shape).encode())
            digest.update(view.data)
        self.fingerprint = digest.hexdigest()
        self.device = device
        self.views = [torch.from_numpy(view).to(device) for view in views]
        self.present = torch.from_numpy(present).to(device)
        self.scalings = [scaling_for(view.shape[1:]).to(device) for view in views]
        for index, scaling in enumerate(self.scalings):
            if isinstance(scaling, FeatureScaling):
                scaling.learn(self.values(index))

    def __len__(self) -> int:
        return len(self.views[0])

    def unscaled(self) -> Self:
        """For vectors that have a scale of their own."""
        self.scalings = [scaling_for(view.shape[1:]).to(self.device) for view in self.views]
        return self

    def is_images(self, view: int) -> bool:
        return self.views[view].ndim == 4

    def rows_with(self, view: int) -> Tensor:
        return self.present[:, view].nonzero()[:, 0]

    def values(self, view: int) -> Tensor:
        """Unscaled, of the samples that have the view."""
        has = self.present[:, view]
        return self.views[view] if has.all() else self.views[view][has]

    def spread_out(self, values: Tensor, view: int) -> Tensor:
        """Values of the samples that have the view, with 0 for the others."""
        whole = values.new_zeros(len(self), *values.shape[1:])
        whole[self.present[:, view]] = values
        return whole

    def subset(self, rows: Tensor) -> "TrainingSet":
        if len(rows) == len(self):
            return self
        views = [view[rows].cpu().numpy() for view in self.views]
        subset = TrainingSet(views, self.device, self.present[rows].cpu().numpy(), self.of_bands)
        subset.scalings = self.scalings
        return subset

    def inputs(self, view: int, rows: Tensor) -> Tensor:
        scaled: Tensor = self.scalings[view](self.views[view].index_select(0, rows))
        return scaled

    def batch(self, rows: Tensor) -> Batch:
        views = [self.inputs(view, rows) for view in range(len(self.views))]
        return Batch(rows, views, self.present[rows])

    def in_order(self, view: int = 0, batch_size: int = 256) -> Iterator[Tensor]:
        """The inputs of the samples that have the view."""
        return (self.inputs(view, rows) for rows in self.rows_with(view).split(batch_size))

    @torch.no_grad()
    def map(self, function: Callable[[Tensor], Tensor], view: int = 0) -> Tensor:
        return torch.cat([function(inputs) for inputs in self.in_order(view)])

    def complete_rows(self) -> Tensor:
        return self.present.all(1).nonzero()[:, 0]

    @cached_property
    def first_copies(self) -> Tensor:
        """For each row, the first one that holds the same sample."""
        arrays = [one.cpu().numpy() for one in (*self.views, self.present)]
        firsts: dict[bytes, int] = {}
        digests = (
            hashlib.sha256(b"".join(map(np.ndarray.tobytes, row))).digest()
            for row in zip(*arrays, strict=True)
        )
        rows = [firsts.setdefault(digest, row) for row, digest in enumerate(digests)]
        return torch.tensor(rows, device=self.device)
