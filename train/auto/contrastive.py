"""The stage that draws each sample and its near neighbours together, whatever their distortion."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from ..data.training_set import Batch
from ..engine.runner import Run, Stage
from ..networks.losses import info_nce
from ..networks.unit_encoder import UnitEncoder

TEMPERATURE = 0.3
STEPS_AN_EPOCH = 25


def train_on_neighbours(
    run: Run,
    encoders: dict[int, UnitEncoder],
    partners: Tensor,
    epochs: int,
    batch_size: int,
    later: float,
) -> None:
    """`partners` is (N, P): the rows that each sample may be paired with.

    Each view of a sample must pick out the mean of its partner's, so all views share one space.
    """

    def step(batch: Batch) -> Tensor:
        picks = torch.randint(partners.shape[1], batch.rows.shape, generator=run.generator)
        rows = torch.cat([batch.rows, partners[batch.rows, picks.to(partners.device)]])
        seen = [_directions(run, encoder, view, rows) for view, encoder in encoders.items()]
        joint = seen[0] if len(seen) == 1 else functional.normalize(torch.stack(seen).sum(0))
        theirs, losses = joint.chunk(2)[1], [joint.sum() * 0]
        for own in (directions.chunk(2)[0] for directions in seen):
            if (usable := own.any(1) & theirs.any(1)).any():
                losses.append(info_nce(own[usable], theirs[usable], TEMPERATURE))
        return torch.stack(losses).sum().requires_grad_()

    configs = {str(view): encoder.config for view, encoder in encoders.items()}
    settings = {"encoders": configs, "partners": int(partners.sum())}
    network = nn.ModuleList(encoders.values())
    stage = Stage("pretraining", network, step, epochs, max(2, batch_size // 2), 3e-3, settings)
    stage.steps, stage.one_cycle, stage.later_epochs = STEPS_AN_EPOCH, True, later
    run.train(stage)


def _directions(run: Run, encoder: UnitEncoder, view: int, rows: Tensor) -> Tensor:
    """Of distorted inputs, and 0 for the rows that lack the view."""
    has = run.data.present[rows, view]
    directions = torch.zeros(len(rows), encoder.config["code_size"], device=rows.device)
    if has.sum() > 1:  # batch norm needs two
        inputs = encoder.distorted(run.data.inputs(view, rows[has]), run.generator)
        with run.autocast():
            directions[has] = encoder.direction(inputs)
    return directions
