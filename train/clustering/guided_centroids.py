"""Starting centroids that follow the user's examples."""

import torch
from scipy.optimize import linear_sum_assignment
from torch import Tensor

from ..data.guidance import Guidance
from ..networks.head import squared_distances


def seeded_centroids(codes: Tensor, centroids: Tensor, guidance: Guidance) -> Tensor:
    """Each name's mean code, and then the unguided centroids that none of those stands in for."""
    rows, named = torch.from_numpy(guidance.examples).to(codes.device).T
    means = torch.stack([codes[rows[named == name]].mean(0) for name in range(len(guidance.names))])
    taken = linear_sum_assignment(squared_distances(means, centroids).cpu().numpy())[1]
    return torch.cat([means, centroids[[one for one in range(len(centroids)) if one not in taken]]])
