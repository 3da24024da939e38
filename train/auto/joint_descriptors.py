"""One descriptor for a sample with several views, for finding its neighbours."""

from itertools import permutations

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional

from ..clustering.graph import at_unit_length
from ..clustering.neighbours import nearest_among, nearest_neighbours
from ..engine.runner import Run
from .recipe import Recipe

JUDGED_ON = 4000


def useful_views(looks: list[Tensor], run: Run, recipe: Recipe) -> list[int]:
    """Those whose neighbours are alike in another view too.

    If the views say nothing of each other, those that are not mere noise by themselves.
    """
    views, rows, present = list(range(len(looks))), run.distinct, run.everything.present
    if len(views) == 1:
        return views

    def sample(*wanted: int) -> list[Tensor]:
        having = rows[present[rows][:, list(wanted)].all(1)]
        return [looks[view][having[:: 1 + len(having) // JUDGED_ON]] for view in wanted]

    pairs = [
        pair
        for pair in permutations(views, 2)
        if _support(sample(*pair), recipe) > recipe.least_support
    ]
    if pairs:
        return sorted({view for pair in pairs for view in pair})
    run.remark("Samples alike in one view are not alike in any other. Check how they are paired.")
    return [view for view in views if _has_structure(sample(view)[0], recipe)] or views


def _has_structure(looks: Tensor, recipe: Recipe) -> bool:
    """Whether neighbours are nearer than they are once each column is shuffled on its own."""

    def gap(points: NDArray[np.float32]) -> float:
        found = nearest_neighbours(points, recipe.view_neighbours)
        return float(np.square(points[found] - points[:, None]).sum())

    points = looks.cpu().numpy()
    shuffled = at_unit_length(np.random.default_rng(0).permuted(points, axis=0))
    return gap(points) < recipe.noise_from * gap(shuffled)


def _support(pair: list[Tensor], recipe: Recipe) -> float:
    """How much more alike neighbours in one view are in the other than two random samples are."""
    looks, others = pair
    if len(looks) <= recipe.view_neighbours:
        return 0.0
    found = torch.from_numpy(nearest_neighbours(looks.cpu().numpy(), recipe.view_neighbours))
    centred = others - others.mean(0)
    likeness = (centred * centred[found.to(looks.device)].mean(1)).sum(1)
    # Neighbours are often mutual, so only about half of the rows are news.
    return float(likeness.mean() / likeness.std().clamp(min=1e-9) * np.sqrt(len(looks) / 2))


def completed(looks: list[Tensor], present: Tensor, neighbours: int) -> list[Tensor]:
    """A missing descriptor becomes the mean of the neighbours' in the views that are there."""
    whole = []
    for view, own in enumerate(looks):
        guesses = torch.zeros_like(own)
        for other, theirs in enumerate(looks):
            known = (present[:, view] & present[:, other]).nonzero()[:, 0]
            wanted = ~present[:, view] & present[:, other]
            if len(known) and wanted.any():
                found = nearest_among(
                    theirs[known].cpu().numpy(), theirs[wanted].cpu().numpy(), neighbours
                )
                for column in torch.from_numpy(found).to(known).T:
                    guesses[wanted] += own[known[column]]
        whole.append(torch.where(present[:, view, None], own, functional.normalize(guesses)))
    return whole


def side_by_side(parts: list[Tensor]) -> Tensor:
    """Unit vectors as one unit vector."""
    return torch.cat(parts, 1) / float(np.sqrt(len(parts)))
