"""The stage that draws each sample and its near neighbours together, whatever their distortion."""

from dataclasses import asdict

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from ..clustering.neighbours import nearest_neighbours
from ..data.training_set import Batch
from ..engine.runner import Run, Stage
from ..networks.losses import info_nce
from ..networks.unit_encoder import UnitEncoder
from .distorting import distorted
from .recipe import Recipe, Schedule


def train_on_neighbours(
    run: Run,
    encoders: dict[int, UnitEncoder],
    described: Tensor,
    different: Tensor,
    schedule: Schedule,
    recipe: Recipe,
) -> None:
    """Each view of a sample must pick out the mean of its partner's, so all views share one space.

    A partner is one of the sample's nearest in `described`. Only the `different` rows take part.
    """
    reach = np.clip(round(np.log2(len(different) / recipe.samples_a_partner)), *recipe.partners)
    nearest = nearest_neighbours(described[different].cpu().numpy(), int(reach))
    partners = different.new_zeros(len(described), nearest.shape[1])
    partners[different] = different[torch.from_numpy(nearest).to(different)]

    def step(batch: Batch) -> Tensor:
        picks = torch.randint(partners.shape[1], batch.rows.shape, generator=run.generator)
        rows = torch.cat([batch.rows, partners[batch.rows, picks.to(partners.device)]])
        seen = [_directions(run, one, view, rows, recipe) for view, one in encoders.items()]
        joint = seen[0] if len(seen) == 1 else functional.normalize(torch.stack(seen).sum(0))
        theirs, losses = joint.chunk(2)[1], [joint.sum() * 0]
        for own in (directions.chunk(2)[0] for directions in seen):
            if (usable := own.any(1) & theirs.any(1)).any():
                losses.append(info_nce(own[usable], theirs[usable], recipe.pair_temperature))
        return torch.stack(losses).sum().requires_grad_()

    configs = {str(view): encoder.config for view, encoder in encoders.items()}
    settings = {"encoders": configs, "partners": int(partners.sum()), "recipe": asdict(recipe)}
    sizes = schedule.epochs, max(2, schedule.batch_size // 2), recipe.pretrain_learning_rate
    stage = Stage("pretraining", nn.ModuleList(encoders.values()), step, *sizes, settings)
    stage.steps, stage.one_cycle = recipe.steps_an_epoch, True
    stage.later_epochs, stage.rows = schedule.later_epochs, different
    run.train(stage)


def _directions(run: Run, encoder: UnitEncoder, view: int, rows: Tensor, recipe: Recipe) -> Tensor:
    """Of distorted inputs, and 0 for the rows that lack the view."""
    has = run.data.present[rows, view]
    directions = torch.zeros(len(rows), encoder.config["code_size"], device=rows.device)
    if has.sum() > 1:  # batch norm needs two
        inputs = distorted(run.data.inputs(view, rows[has]), run.generator, recipe)
        with run.autocast():
            directions[has] = encoder.direction(inputs)
    return directions
