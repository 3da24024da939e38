"""From codes to k groups: many proposals are made and polished, and one is chosen."""

from collections.abc import Sequence

import numpy as np
from scipy.special import softmax

from ..clustering import merging
from ..clustering.centroids import k_means_labels
from ..clustering.graph import Codes, Graph, Partition, at_unit_length, indicators
from ..clustering.linear import Ridge
from ..clustering.steady import SteadyDirections
from .choosing import chosen
from .recipe import Recipe

POLISHING_ROUNDS = 12
SETTLED = 1e-3  # of the samples still change their group


def group(
    codes: Codes,
    k: int,
    seed: int,
    recipe: Recipe,
    learned: Codes | None = None,
    views: Sequence[Codes] = (),
) -> tuple[Partition, Graph]:
    """`learned` is a network's part of the codes, and `views` are the parts of several views."""
    graph, ridge = Graph.for_clusters(codes, k), Ridge(codes)
    plain = codes if learned is None else learned
    if not recipe.graph:
        return k_means_labels(plain, k, seed, restarts=10), graph
    proposals: list[Partition] = []
    finer: list[Partition] = []

    def propose(space: Codes, its_graph: Graph) -> None:
        rough, fine = _cuts(space, its_graph, ridge, k, seed)
        proposals.extend(polished(one, ridge, graph) for one in rough)
        finer.append(fine)

    propose(plain, graph)
    if learned is not None:  # where classes blend this one wins, and few starts find its best
        proposals.append(polished(k_means_labels(learned, k, seed, restarts=30), ridge, graph))
    if recipe.steady:
        steady = SteadyDirections(codes)(codes)
        propose(steady, Graph.for_clusters(steady, k))
        telling = at_unit_length(ridge.telling_apart([*finer, *proposals], 3 * k))
        propose(telling, Graph.for_clusters(telling, k))
    return chosen(proposals, graph, ridge, learned, views, recipe), graph


def polished(
    partition: Partition, ridge: Ridge, graph: Graph | None = None, rounds: int = POLISHING_ROUNDS
) -> Partition:
    """Each sample moves to the group that the linear model and its neighbours' votes point to.

    The fewer edges leave the groups, the more the votes count. No group is left empty.
    """
    shares = indicators(partition)
    trust = 1 / (1.002 - float(graph.sureness(partition).mean())) if graph else 0
    for _ in range(rounds):
        votes = trust * graph.averaged(shares) if graph else 0
        shares = softmax(ridge.log_likelihoods(shares) + votes, axis=1)
        before, moved = partition, shares.argmax(1)
        if len(np.unique(moved)) < shares.shape[1]:
            break
        partition = moved
        if np.mean(moved != before) < SETTLED:
            break
    return partition


def _cuts(
    codes: Codes, graph: Graph, ridge: Ridge, k: int, seed: int
) -> tuple[list[Partition], Partition]:
    """Five ways to k groups, and the finer partition that the last one is joined from."""

    def spectral(vector_count: int | None, count: int, restarts: int = 1) -> Partition:
        return k_means_labels(at_unit_length(vectors[:, :vector_count]), count, seed, restarts)

    vectors, most = graph.spectrum(max(30, min(3 * k, k + 100)), seed)[1], max(k, len(codes) // 4)
    pieces = spectral(None, min(max(50, min(5 * k, k + 500)), most))
    flows = graph.flows(pieces)
    fine = polished(spectral(2 * k, min(2 * k, most)), ridge, rounds=5)
    return [
        k_means_labels(at_unit_length(graph.averaged(graph.averaged(codes))), k, seed, restarts=6),
        spectral(k, k, restarts=3),
        *(merging.down_to(k, merging.by_edges(flows, power))[pieces] for power in (1, 0.5)),
        merging.down_to(k, merging.by_prediction(ridge, fine))[fine],
    ], fine
