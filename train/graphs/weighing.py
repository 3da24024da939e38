"""Chooses a graph's spreading: a weight for each set of edges, and one for each hop."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from ...core.inputs.edge_profiles import EdgeProfile, Measured
from ...core.inputs.graphs import GraphPreparation
from ...core.inputs.spreading import Projection, Spreading, adjacency, spread
from ...core.inputs.vectors import VectorPreparation
from ...core.progress import Progress
from ...core.sources.graph_source import GraphSource
from ...core.sources.spread_source import blocks_of
from ..clustering.centroids import some_of
from ..clustering.graph import Codes
from ..clustering.linear import Ridge
from ..clustering.threads import one_thread
from .measures import assortativity, draft
from .projecting import main_axes, sample_of, scaling_of
from .sifting import Sets, useful_sets

Weights = dict[str, float]
Hops = tuple[float, ...]

AXES = 128  # are spread while the edges are weighed
WHITENING = 0.5  # spreading averages the noise away, so faint axes can count for more
ROUNDS = 2  # of drafting clusters, and weighing the edges by them
HOPS, FADING = 12, 0.85  # each hop counts this much of the one before,
FULL_TRUST_FROM = 0.4  # and less where the best edges are less assortative than this
# Drafts take few hops, or large cliques would vouch for themselves.
DRAFT_HOPS = tuple(0.6**hop for hop in range(7))
FAR_HOPS = (0, 0, *[1] * 15)  # where a node's own features are faint,
PREDICTED_FROM = 0.25  # and predict less than this of the clusters that these hops give
LIFT = 0.25  # of a row's usual length: a constant that keeps a cluster at the centre together


@one_thread("blas")
def choose_spreading(
    graph: GraphSource,
    how: VectorPreparation,
    k: int,
    width_for: Callable[[bool], int],
    seed: int,
    progress: Progress,
) -> Spreading:
    """`width_for` gives the most numbers of a row, from whether they are counts left unspread."""
    sample = sample_of(graph.nodes, how)
    scaling = scaling_of(sample)
    sample, k = scaling.scaled(sample), min(k, len(sample))
    projection = _along(
        main_axes(sample, max(AXES, width_for(False)), seed, WHITENING), scaling, sample
    )
    own, errors = projection(blocks_of(graph, how), how)
    is_read = np.array([not error for error in errors])
    sets = {name: adjacency(edges, is_read) for name, edges in graph.edges.items()}
    useful, are_faint = useful_sets(sets, own, sample, k, seed)
    weights, hops = _weights_and_hops(own, useful, are_faint, k, seed) if useful else ({}, (1.0,))

    width = width_for(scaling.are_counts and not useful)
    if useful:
        rows = _spread(own, useful, weights, hops)[is_read][some_of(int(is_read.sum()))]
    else:
        projection = _along(main_axes(sample, width, seed), scaling, sample)
        rows = sample @ projection.axes + projection.offset
    projection = _narrowed(projection, rows, width, seed)
    edges = {name: weights.get(name, 0.0) for name in sets}
    for name, weight in edges.items():
        progress.say(_verdict(name, sets[name].nnz // 2, weight))
    size = len(projection.offset)
    profiles = {}
    if len(sets) > 1 and useful:
        own = projection(blocks_of(graph, how), how)[0]
        for name, one in sets.items():
            homophily, _, degree = Measured.of(one, own)
            facts = {"homophily": round(homophily, 5), "degree": round(degree, 5)}
            profiles[name] = EdgeProfile(**facts, file_key=graph.file_keys.get(name))
    preparation = GraphPreparation(
        size=size, features=how, edges=edges, hops=hops, profiles=profiles
    )
    return Spreading(preparation, projection)


def _weights_and_hops(
    own: Codes, sets: Sets, are_faint: bool, k: int, seed: int
) -> tuple[Weights, Hops]:
    def weighed(hops: Hops) -> Weights:
        """Each set counts for as much as it stays within the draft clusters."""
        weights = dict.fromkeys(sets, 1.0)
        for _ in range(min(ROUNDS, len(sets))):
            clusters = draft(_spread(own, sets, weights, hops), k, seed)
            weights = {n: max(round(assortativity(e, clusters), 3), 0.001) for n, e in sets.items()}
        return weights

    if are_faint:
        weights, some = weighed(FAR_HOPS), some_of(len(own))
        clusters = draft(_spread(own, sets, weights, FAR_HOPS)[some], k, seed)
        if Ridge(own[some]).predictability(clusters).mean() < PREDICTED_FROM:
            return weights, _as_shares(FAR_HOPS)
    weights = weighed(DRAFT_HOPS)
    fading = FADING * min(1, max(weights.values()) / FULL_TRUST_FROM)
    return weights, _as_shares([fading**hop for hop in range(HOPS + 1)])


def _as_shares(hops: Sequence[float]) -> Hops:
    return tuple(round(one / sum(hops), 6) for one in hops)


def _spread(own: Codes, sets: Sets, weights: Weights, hops: Hops) -> Codes:
    return spread(own, list(sets.values()), list(weights.values()), hops)


def _along(axes: Codes, scaling: Projection, sample: Codes) -> Projection:
    return replace(scaling, axes=axes, offset=-sample.mean(0) @ axes)


def _narrowed(projection: Projection, rows: Codes, width: int, seed: int) -> Projection:
    """To the main axes of the spread rows. Spreading is linear, so they can be taken before it."""
    turn = main_axes(rows, width, seed)
    lengths = np.linalg.norm((rows - rows.mean(0)) @ turn, axis=1)
    turn /= max(lengths.max(), 1e-12)
    lift = LIFT * np.median(lengths) / max(lengths.max(), 1e-12) or 1
    axes = np.pad(projection.axes @ turn, [(0, 0), (0, 1)])
    offset = np.append((projection.offset - rows.mean(0)) @ turn, lift)
    return replace(projection, axes=axes, offset=offset.astype(np.float32))


def _verdict(name: str, count: int, weight: float) -> str:
    if not count:
        return f"{name} has no edges."
    if weight:
        return f"{name}: {count:,} edges, with a weight of {weight:.2f}."
    return (
        f"{name}: {count:,} edges, set aside, since the nodes that they link are not alike enough."
    )
