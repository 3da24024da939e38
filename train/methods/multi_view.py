"""What the published methods for several views share."""

from dataclasses import dataclass
from typing import ClassVar

import torch
from torch import Tensor

from ..engine.representation import Representation, ViewCodes
from ..engine.runner import Run
from ..engine.settings import Views
from ..networks.autoencoder import Autoencoder
from .fine_tuning import FineTuningMethod


@dataclass(repr=False, eq=False, kw_only=True)
class MultiViewMethod(FineTuningMethod):
    """Each view pretrains its own autoencoder. What follows uses complete samples only."""

    views: ClassVar[Views] = "several"
    needs_every_view: ClassVar[bool] = True

    def represent(self, run: Run) -> Representation:
        return pretrained_views(self, run)


def pretrained_views(method: FineTuningMethod, run: Run) -> Representation:
    networks = [method.pretrain(run, view) for view in range(len(run.data.views))]
    views = [ViewCodes(one, one.encode(run.data, view)) for view, one in enumerate(networks)]
    run.narrow(rows := run.data.complete_rows())
    points = torch.cat(evened(codes_of(networks, run)), 1)
    return Representation(views, run.everything.present, rows, points)


def codes_of(networks: list[Autoencoder], run: Run) -> list[Tensor]:
    return [network.encode(run.data, view) for view, network in enumerate(networks)]


def evened(codes: list[Tensor]) -> list[Tensor]:
    """Each view with the spread of the widest, which would otherwise decide the target alone."""
    spreads = [float(one.var(0).sum().sqrt().clamp(min=1e-12)) for one in codes]
    return [one * (max(spreads) / spread) for one, spread in zip(codes, spreads, strict=True)]
