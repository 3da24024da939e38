"""Chooses a graph's spreading: a weight for each set of edges, and one for each hop."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from scipy import sparse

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
from .sifting import useful_sets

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
    drafts = _Drafts(own, k, seed)

    useful, are_faint = useful_sets(sets, own, sample, k, seed)
    weights, hops = drafts.weighed(useful, DRAFT_HOPS)
    if useful and are_faint:
        far = drafts.weighed(useful, FAR_HOPS)
        if drafts.predicted_share(useful, *far) < PREDICTED_FROM:
            weights, hops = far
    if useful and hops != FAR_HOPS:
        fading = FADING * min(1, max(weights.values()) / FULL_TRUST_FROM)
        hops = tuple(fading**hop for hop in range(HOPS + 1))

    hops = tuple(round(one / sum(hops), 6) for one in hops) if useful else (1.0,)
    width = width_for(scaling.are_counts and not useful)
    if useful:
        rows = drafts.rows(useful, weights, hops)[is_read][some_of(is_read.sum())]
    else:
        projection = _along(main_axes(sample, width, seed), scaling, sample)
        rows = sample @ projection.axes + projection.offset
    projection = _narrowed(projection, rows, width, seed)
    edges = {name: weights.get(name, 0.0) for name in sets}
    for name, weight in edges.items():
        progress.say(_verdict(name, sets[name].nnz // 2, weight))
    size = len(projection.offset)
    return Spreading(GraphPreparation(size=size, features=how, edges=edges, hops=hops), projection)


class _Drafts:
    """Quick clusters of the spread features."""

    def __init__(self, own: Codes, k: int, seed: int) -> None:
        self._own, self._k, self._seed = own, k, seed

    def rows(
        self, sets: dict[str, sparse.csr_array], weights: dict[str, float], hops: tuple[float, ...]
    ) -> Codes:
        return spread(self._own, list(sets.values()), list(weights.values()), hops)

    def weighed(
        self, sets: dict[str, sparse.csr_array], hops: tuple[float, ...]
    ) -> tuple[dict[str, float], tuple[float, ...]]:
        """Each set counts for as much as it stays within the clusters."""
        weights = dict.fromkeys(sets, 1.0)
        for _ in range(min(ROUNDS, len(sets))):
            clusters = draft(self.rows(sets, weights, hops), self._k, self._seed)
            weights = {
                n: max(round(assortativity(one, clusters), 3), 0.001) for n, one in sets.items()
            }
        return weights, hops

    def predicted_share(
        self, sets: dict[str, sparse.csr_array], weights: dict[str, float], hops: tuple[float, ...]
    ) -> float:
        """Of these clusters, by a node's own features."""
        some = some_of(len(self._own))
        clusters = draft(self.rows(sets, weights, hops)[some], self._k, self._seed)
        return float(Ridge(self._own[some]).predictability(clusters).mean())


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
