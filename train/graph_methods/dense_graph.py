"""What SAMGC and DuaLGR share: a whole graph as dense tensors, and a weight for each view."""

from typing import NamedTuple, Self

import torch
from sklearn.metrics import normalized_mutual_info_score
from torch import Tensor, nn
from torch.nn import functional

from ...core.errors import InputError
from ..clustering.centroids import k_means, nearest
from ..data.descriptor import principal_axes
from ..engine.runner import Run

AXES = 64
LEAST_TRUST = 0.01


class DenseGraph(NamedTuple):
    targets: Tensor  # (N, D) the features from 0 to 1, as cross-entropy needs them
    inputs: Tensor  # their main components, in rows of about unit length
    sets: list[Tensor]  # (N, N) each, with loops
    trust: Tensor  # (V,) the weights that `auto` gives the sets, with 1 for the best

    @classmethod
    def of(cls, run: Run) -> Self:
        assert run.links
        device, spreading = run.data.device, run.links.spreading
        values = torch.from_numpy(run.links.features).to(device)
        low, high = values.aminmax(dim=0)
        scaled = torch.from_numpy(spreading.projection.scaled(run.links.features)).to(device)
        mean, axes = principal_axes(scaled, AXES)
        inputs = (scaled - mean) @ axes
        sets = (torch.from_numpy(one.toarray()).to(device) for one in run.links.sets.values())
        trust = values.new_tensor([*spreading.preparation.edges.values()]).clamp(min=LEAST_TRUST)
        return cls(
            (values - low) / (high - low).clamp(min=1e-12),
            inputs / inputs.square().sum(1).mean().sqrt(),
            [one.fill_diagonal_(1) for one in sets],
            trust / trust.max(),
        )


def hidden_size(sizes: tuple[int, ...]) -> int:
    if len(sizes) != 1:
        raise InputError(
            f"hidden_sizes cannot be {sizes}. This method has one layer: give one size."
        )
    return sizes[0]


def feature_decoder(code_size: int, hidden: int, bend: nn.Module, targets: Tensor) -> nn.Module:
    """It starts at each feature's mean, or the codes would all bend to give that."""
    last = nn.Linear(hidden, targets.shape[1])
    last.bias.data = targets.mean(0).logit(1e-4).cpu()
    return nn.Sequential(nn.Linear(code_size, hidden), bend, last)


def k_means_clusters(codes: Tensor, k: int, seed: int, restarts: int = 5) -> Tensor:
    return nearest(codes, k_means(codes, k, seed, restarts))


def means_of(codes: Tensor, clusters: Tensor) -> Tensor:
    members = functional.one_hot(clusters).float()
    return members.T @ codes / members.sum(0).clamp(min=1)[:, None]


def view_weights(codes: list[Tensor], clusters: Tensor, seed: int, power: float) -> Tensor:
    """By how far k-means finds the joint clusters in each view alone. The best view has 1."""
    own = (k_means_clusters(one, int(clusters.max()) + 1, seed).cpu() for one in codes)
    scores = [normalized_mutual_info_score(clusters.cpu(), one) + 1e-6 for one in own]
    return codes[0].new_tensor([(one / max(scores)) ** power for one in scores])
