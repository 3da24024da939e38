"""The stage that draws each image and its near neighbours together, whatever their distortion."""

import torch
from torch import Tensor
from torch.nn import functional

from .augmentation import Distortion
from .compact_encoder import CompactEncoder
from .data import Batch
from .runner import Run, Stage

DISTORTION = Distortion(degrees=15, shift=0.1, zoom=0.2, shear=0.3)
TEMPERATURE = 0.3
STEPS_AN_EPOCH = 25


def info_nce(first: Tensor, second: Tensor, temperature: float) -> Tensor:
    """Each of the 2B unit vectors must pick out its partner from all the others."""
    both = torch.cat([first, second])
    logits = (both @ both.T / temperature).fill_diagonal_(-torch.inf)
    partners = torch.arange(len(both), device=both.device).roll(len(first))
    return functional.cross_entropy(logits, partners)


def train_on_neighbours(
    run: Run, encoder: CompactEncoder, partners: Tensor, epochs: int, batch_size: int, later: float
) -> None:
    """`partners` is (N, P): the rows that each image may be paired with."""

    def step(batch: Batch) -> Tensor:
        picks = torch.randint(partners.shape[1], batch.rows.shape, generator=run.generator)
        others = run.data.batch(partners[batch.rows, picks.to(partners.device)])
        images = DISTORTION(torch.cat([batch.views[0], others.views[0]]), run.generator)
        with run.autocast():
            first, second = encoder.direction(images).chunk(2)
        return info_nce(first, second, TEMPERATURE)

    settings = {"encoder": encoder.config, "partners": int(partners.sum())}
    stage = Stage("pretraining", encoder, step, epochs, max(2, batch_size // 2), 3e-3, settings)
    stage.steps, stage.one_cycle, stage.later_epochs = STEPS_AN_EPOCH, True, later
    run.train(stage)
