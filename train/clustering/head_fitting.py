"""From groups to a head that serves them."""

import numpy as np
import torch
from scipy.optimize import brentq
from torch import Tensor

from ..networks.head import Head, squared_distances
from .centroids import k_means, nearest
from .graph import Graph

MOST_CENTROIDS = 6  # a cluster
IMAGES_A_CENTROID = 20
FEWEST_TO_A_CENTROID = 12  # or a few strays would earn one, and stop being outliers
TEMPERATURE = 0.2
NEVER = -30.0  # the bias of a cluster that a view has no sample of
CAUTION = 0.9  # neighbours err together, so their agreement overstates how often a label is right


def place_centroids(
    codes: Tensor, groups: Tensor, k: int, seed: int, most: int = MOST_CENTROIDS
) -> Head:
    """Several centroids for each group, so that a long thin one is covered."""
    tables = []
    for cluster in range(k):
        members = codes[groups == cluster] if cluster in groups else codes[:1]
        count = max(1, min(most, len(members) // IMAGES_A_CENTROID))
        table = k_means(members, count, seed, restarts=2)
        support = nearest(members, table).bincount(minlength=count)
        tables.append(table[support >= min(FEWEST_TO_A_CENTROID, int(support.max()))])
    owners = torch.repeat_interleave(torch.tensor([len(table) for table in tables]))
    head = Head.of(torch.cat(tables), owners, "softmax", TEMPERATURE)
    head.bias[~torch.isin(head.centroid_cluster, groups)] = NEVER
    return head


def neighbours_agreement(codes: Tensor, groups: Tensor) -> float:
    """How often a code's ten nearest others are in its own group."""
    return float(Graph(codes.cpu().numpy(), 10).sureness(groups.cpu().numpy()).mean())


def finish_head(head: Head, codes: Tensor, groups: Tensor, agreement: float) -> None:
    _fill_empty_clusters(head, codes, groups)
    _calibrate_confidence(head, codes, agreement)
    head.calibrate_outliers(codes)


def _fill_empty_clusters(head: Head, codes: Tensor, groups: Tensor) -> None:
    """A cluster that has lost all its images to others moves a centroid onto one of them."""
    for _ in range(head.n_clusters):
        sizes = head.centroid_cluster[nearest(codes, head.centroids)].bincount(
            minlength=head.n_clusters
        )
        if not (empty := [cluster for cluster in groups.unique() if not sizes[cluster]]):
            return
        for cluster in empty:
            members = codes[groups == cluster]
            central = members[nearest(members.mean(0, keepdim=True), members)]
            head.centroids[(head.centroid_cluster == cluster).nonzero()[0]] = central


def _calibrate_confidence(head: Head, codes: Tensor, agreement: float) -> None:
    """Set the temperature so that the mean confidence follows how often neighbours agree."""
    head.temperature = 1.0
    logits = head.logits(squared_distances(codes[:: 1 + len(codes) // 20_000], head.centroids))

    def mean_confidence(log_temperature: float) -> float:
        return float((logits / np.exp(log_temperature)).softmax(1).amax(1).mean())

    coldest, hottest = -6.0, 9.0
    wanted = np.clip(CAUTION * agreement, mean_confidence(hottest), mean_confidence(coldest))
    found = brentq(lambda value: mean_confidence(value) - wanted, coldest, hottest, xtol=1e-3)
    head.temperature = float(np.exp(found))
