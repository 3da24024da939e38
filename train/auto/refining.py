"""Self-paced training towards a head's fixed centroids."""

import torch
from torch import Tensor
from torch.nn import functional

from ..data.training_set import Batch
from ..engine.runner import Run, Stage
from ..networks.head import Head, squared_distances
from ..networks.unit_encoder import UnitEncoder
from .contrastive import STEPS_AN_EPOCH

FIRST_ADMITTED, LAST_ADMITTED = 0.7, 0.95  # of each cluster


def refine(
    run: Run,
    view: int,
    encoder: UnitEncoder,
    head: Head,
    groups: Tensor,
    sureness: Tensor,
    epochs: int,
    batch_size: int,
) -> None:
    """Learn the groups, from each one's surest images first. Half of a batch is distorted."""
    place = _place_in_group(sureness, groups)
    admitted = place <= FIRST_ADMITTED

    def step(batch: Batch) -> Tensor:
        clean, others = batch.views[view].tensor_split(2)
        images = torch.cat([clean, encoder.distorted(others, run.generator)])
        with run.autocast():
            directions = encoder.direction(images)
        logits = head.logits(squared_distances(functional.pad(directions, (0, 1)), head.centroids))
        losses = functional.cross_entropy(logits, groups[batch.rows], reduction="none")
        return (admitted[batch.rows] * losses).mean()

    def refresh(epoch: int) -> bool:
        share = FIRST_ADMITTED + (LAST_ADMITTED - FIRST_ADMITTED) * min(1, 2 * (epoch + 1) / epochs)
        admitted.copy_(place <= share)
        return False

    settings = {"groups": int(groups.cpu() @ torch.arange(len(groups))), "head": head.config}
    state = {"admitted": admitted}
    stage = Stage(
        run.name_for("fine-tuning", view),
        encoder,
        step,
        epochs,
        batch_size,
        2e-3,
        settings,
        refresh,
        state,
    )
    stage.steps, stage.one_cycle, stage.rows = STEPS_AN_EPOCH, True, run.data.rows_with(view)
    run.train(stage)


def _place_in_group(sureness: Tensor, groups: Tensor) -> Tensor:
    """The share of each image's own group that is surer than it. Ties all get the better place."""
    place = torch.empty_like(sureness)
    for cluster in groups.unique():
        doubts = -sureness[groups == cluster]
        place[groups == cluster] = torch.searchsorted(doubts.sort().values, doubts) / len(doubts)
    return place
