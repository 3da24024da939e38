"""Self-paced training towards a head's fixed centroids."""

from dataclasses import asdict

import torch
from torch import Tensor
from torch.nn import functional

from ..data.training_set import Batch
from ..engine.groups import Groups
from ..engine.runner import Run, Stage
from ..networks.head import Head, squared_distances
from ..networks.unit_encoder import UnitEncoder
from .distorting import distorted
from .recipe import Recipe, Schedule


def train_towards(
    head: Head,
    run: Run,
    view: int,
    encoder: UnitEncoder,
    groups: Groups,
    schedule: Schedule,
    recipe: Recipe,
) -> None:
    """Learn the groups, from each one's surest images first. Half of a batch is distorted."""
    assert groups.sureness is not None
    first, last, clusters = recipe.first_admitted, recipe.last_admitted, groups.cluster
    place = _place_in_group(groups.sureness, clusters)
    admitted = place <= first

    def step(batch: Batch) -> Tensor:
        clean, others = batch.views[view].tensor_split(2)
        images = torch.cat([clean, distorted(others, run.generator, recipe)])
        with run.autocast():
            directions = encoder.direction(images)
        logits = head.logits(squared_distances(functional.pad(directions, (0, 1)), head.centroids))
        losses = functional.cross_entropy(logits, clusters[batch.rows], reduction="none")
        return (admitted[batch.rows] * losses).mean()

    def refresh(epoch: int) -> bool:
        share = first + (last - first) * min(1, 2 * (epoch + 1) / schedule.epochs)
        admitted.copy_(place <= share)
        return False

    checksum = int(clusters.cpu() @ torch.arange(len(clusters)))
    settings = {"groups": checksum, "head": head.config, "recipe": asdict(recipe)}
    sizes = schedule.epochs, schedule.batch_size, recipe.learning_rate
    stage = Stage(run.name_for("fine-tuning", view), encoder, step, *sizes, settings, refresh)
    stage.state, stage.rows = {"admitted": admitted}, run.data.rows_with(view)
    stage.steps, stage.one_cycle = recipe.steps_an_epoch, True
    run.train(stage)


def _place_in_group(sureness: Tensor, groups: Tensor) -> Tensor:
    """The share of each image's own group that is surer than it. Ties all get the better place."""
    place = torch.empty_like(sureness)
    for cluster in groups.unique():
        doubts = -sureness[groups == cluster]
        place[groups == cluster] = torch.searchsorted(doubts.sort().values, doubts) / len(doubts)
    return place
