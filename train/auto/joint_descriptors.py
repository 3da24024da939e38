"""One descriptor for a sample with several views, for finding its neighbours."""

from itertools import permutations

import numpy as np
import torch
from numpy.typing import NDArray
from sklearn.preprocessing import normalize
from torch import Tensor
from torch.nn import functional

from ...core.progress import Progress
from ..clustering.neighbours import nearest_among, nearest_neighbours

NEIGHBOURS = 10
JUDGED_ON = 4000
LEAST_SUPPORT = 4.0  # standard errors
NOISE_FROM = 0.8


def useful_views(
    looks: list[Tensor], present: Tensor, rows: Tensor, progress: Progress
) -> list[int]:
    """Those whose neighbours are alike in another view too, judged on `rows`.

    If the views say nothing of each other, those that are not mere noise by themselves.
    """
    views = list(range(len(looks)))
    if len(views) == 1:
        return views

    def sample(*wanted: int) -> list[Tensor]:
        having = rows[present[rows][:, list(wanted)].all(1)]
        return [looks[view][having[:: 1 + len(having) // JUDGED_ON]] for view in wanted]

    pairs = [pair for pair in permutations(views, 2) if _support(*sample(*pair)) > LEAST_SUPPORT]
    if pairs:
        return sorted({view for pair in pairs for view in pair})
    progress.say("Samples alike in one view are not alike in any other. Check how they are paired.")
    return [view for view in views if _has_structure(*sample(view))] or views


def _has_structure(looks: Tensor) -> bool:
    """Whether neighbours are nearer than they are once each column is shuffled on its own."""

    def gap(points: NDArray[np.float32]) -> float:
        found = nearest_neighbours(points, NEIGHBOURS)
        return float(np.square(points[found] - points[:, None]).sum())

    points = looks.cpu().numpy()
    shuffled = normalize(np.random.default_rng(0).permuted(points, axis=0))
    return gap(points) < NOISE_FROM * gap(shuffled)


def _support(looks: Tensor, others: Tensor) -> float:
    """How much more alike neighbours in `looks` are in `others` than two random samples are."""
    if len(looks) <= NEIGHBOURS:
        return 0.0
    found = torch.from_numpy(nearest_neighbours(looks.cpu().numpy(), NEIGHBOURS))
    centred = others - others.mean(0)
    likeness = (centred * centred[found.to(looks.device)].mean(1)).sum(1)
    # Neighbours are often mutual, so only about half of the rows are news.
    return float(likeness.mean() / likeness.std().clamp(min=1e-9) * np.sqrt(len(looks) / 2))


def completed(looks: list[Tensor], present: Tensor) -> list[Tensor]:
    """A missing descriptor becomes the mean of the neighbours' in the views that are there."""
    whole = []
    for view, own in enumerate(looks):
        guesses = torch.zeros_like(own)
        for other, theirs in enumerate(looks):
            known = (present[:, view] & present[:, other]).nonzero()[:, 0]
            wanted = ~present[:, view] & present[:, other]
            if len(known) and wanted.any():
                found = nearest_among(
                    theirs[known].cpu().numpy(), theirs[wanted].cpu().numpy(), NEIGHBOURS
                )
                for column in torch.from_numpy(found).to(known).T:
                    guesses[wanted] += own[known[column]]
        whole.append(torch.where(present[:, view, None], own, functional.normalize(guesses)))
    return whole


def side_by_side(parts: list[Tensor]) -> Tensor:
    """Unit vectors as one unit vector."""
    return torch.cat(parts, 1) / float(np.sqrt(len(parts)))
