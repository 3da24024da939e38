"""From groups to a head that serves them."""

from dataclasses import dataclass

import numpy as np
import torch
from numpy.typing import NDArray
from scipy.optimize import brentq, minimize
from torch import Tensor
from torch.nn import functional

from ..networks.head import Head, squared_distances
from .centroids import k_means, nearest
from .graph import Graph
from .threads import one_thread

NEVER = -30.0  # the bias of a cluster that a view has no sample of
SHARPENING_STEPS = 30
BLOCK = 4096  # codes whose distances to all centroids are held at one time


@dataclass(frozen=True)
class HeadRules:
    most_centroids: int  # a cluster
    images_a_centroid: int
    fewest_to_a_centroid: int  # one that fewer images are nearest to is dropped
    temperature: float  # until the confidence is calibrated
    caution: float  # the mean confidence, as a share of the neighbours' agreement


def place_centroids(codes: Tensor, groups: Tensor, k: int, seed: int, rules: HeadRules) -> Head:
    """Several centroids for each group, so that a long thin one is covered."""
    tables = []
    for cluster in range(k):
        members = codes[groups == cluster] if cluster in groups else codes[:1]
        count = max(1, min(rules.most_centroids, len(members) // rules.images_a_centroid))
        table = k_means(members, count, seed, restarts=2)
        support = nearest(members, table).bincount(minlength=count)
        tables.append(table[support >= min(rules.fewest_to_a_centroid, int(support.max()))])
    owners = torch.repeat_interleave(torch.tensor([len(table) for table in tables]))
    head = Head.of(torch.cat(tables), owners, "softmax", rules.temperature)
    head.bias[~torch.isin(head.centroid_cluster, groups)] = NEVER
    return head


@torch.enable_grad()
@one_thread("blas")
def sharpen(head: Head, codes: Tensor, groups: Tensor, tether: float) -> None:
    """Move the centroids as little as gives the groups, which may differ in faint directions."""
    start = head.centroids.clone()

    def cost_and_slope(values: NDArray[np.float64]) -> tuple[float, NDArray[np.float64]]:
        shift = torch.from_numpy(values).to(start).view_as(start).requires_grad_()
        costs = [tether * shift.square().sum(1).mean()]
        costs[0].backward()
        for part, wanted in zip(codes.split(BLOCK), groups.split(BLOCK), strict=True):
            logits = head.logits(squared_distances(part, start + shift))
            costs.append(functional.cross_entropy(logits, wanted, reduction="sum") / len(codes))
            costs[-1].backward()
        assert shift.grad is not None
        return torch.stack(costs).sum().item(), shift.grad.double().cpu().numpy().ravel()

    options = {"maxiter": SHARPENING_STEPS}
    found = minimize(
        cost_and_slope, np.zeros(start.numel()), jac=True, method="L-BFGS-B", options=options
    )
    head.centroids += torch.from_numpy(found.x).to(start).view_as(start)


def neighbours_agreement(codes: Tensor, groups: Tensor) -> float:
    """How often a code's ten nearest others are in its own group."""
    return float(Graph(codes.cpu().numpy(), 10).sureness(groups.cpu().numpy()).mean())


def finish_head(
    head: Head, codes: Tensor, groups: Tensor, agreement: float, rules: HeadRules
) -> None:
    _fill_empty_clusters(head, codes, groups)
    _calibrate_confidence(head, codes, rules.caution * agreement)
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


def _calibrate_confidence(head: Head, codes: Tensor, aim: float) -> None:
    """Set the temperature so that the mean confidence is `aim`."""
    head.temperature = 1.0
    logits = head.logits(squared_distances(codes[:: 1 + len(codes) // 20_000], head.centroids))

    def mean_confidence(log_temperature: float) -> float:
        return float((logits / np.exp(log_temperature)).softmax(1).amax(1).mean())

    coldest, hottest = -6.0, 9.0
    wanted = np.clip(aim, mean_confidence(hottest), mean_confidence(coldest))
    found = brentq(lambda value: mean_confidence(value) - wanted, coldest, hottest, xtol=1e-3)
    head.temperature = float(np.exp(found))
