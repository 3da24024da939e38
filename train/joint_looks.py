"""One descriptor for a sample with several views, for finding its neighbours."""

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from .neighbours import nearest_among, nearest_neighbours

NEIGHBOURS = 10
JUDGED_ON = 4000
LEAST_SUPPORT = 4.0  # standard errors


def useful_views(looks: list[Tensor], present: Tensor) -> list[int]:
    """The views whose neighbours are alike in some other view too. If none is, all are kept."""
    views = range(len(looks))
    useful = set()
    for one, other in ((one, other) for one in views for other in views if one != other):
        rows = (present[:, one] & present[:, other]).nonzero()[:, 0]
        rows = rows[:: 1 + len(rows) // JUDGED_ON]
        if (
            len(rows) > NEIGHBOURS
            and _support(looks[one][rows], looks[other][rows]) > LEAST_SUPPORT
        ):
            useful |= {one, other}
    return sorted(useful or views)


def _support(looks: Tensor, others: Tensor) -> float:
    """How much more alike neighbours in `looks` are in `others` than two random samples are."""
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
