"""A tree over fine groups, and one over the samples themselves."""

from collections.abc import Iterator

import numpy as np
from scipy.cluster import hierarchy

from ...core.model.fusion import joined, scaled, views_in
from ...core.model.tree import Linkage, Numbers, Tree, in_turn, joins_of, linkage_of
from . import merging
from .centroids import k_means_labels
from .graph import Codes, Graph, at_unit_length, indicators
from .steady import SteadyDirections
from .threads import one_thread

FEWEST_LEAVES, LEAVES_A_CLUSTER = 80, 6  # where there are samples enough
MEMBERS_A_LEAF, FEWEST_TO_PART = 12, 6
GROWN_ON, NEIGHBOURS = 6000, 10
TEMPERATURE = 0.2  # of the mean squared distance to a leaf's centre
TWIG = 0.1  # of a mean cluster
MOST_FOR_WARD = 4000  # samples, since it holds all their distances


@one_thread("blas")
def grown(embeddings: Codes, clusters: Numbers, view_sizes: list[int]) -> Tree:
    """Each cluster's pieces join first, and then the clusters."""
    sizes, random = np.bincount(clusters), np.random.default_rng(0)
    wanted = max(FEWEST_LEAVES, LEAVES_A_CLUSTER * len(sizes))
    share = max(GROWN_ON, MEMBERS_A_LEAF * wanted) / len(clusters)
    rows = np.concatenate(
        [
            random.permutation(np.flatnonzero(clusters == one))[
                : max(2 * MEMBERS_A_LEAF, round(share * size))
            ]
            for one, size in enumerate(sizes)
        ]
    )
    embeddings, clusters = embeddings[rows], clusters[rows]
    codes = scaled(joined(views_in(embeddings, view_sizes), clusters))
    if len(codes) >= 2 * MEMBERS_A_LEAF:  # or light and pose would shape the tree
        codes = np.hstack([codes, SteadyDirections(codes)(codes)])
    leaves, owners = np.zeros(len(rows), np.int64), list[int]()
    for cluster in np.unique(clusters):
        size, has = int(sizes[cluster]), clusters == cluster
        count = min(size // MEMBERS_A_LEAF, round(wanted * size / int(sizes.sum())))
        own = k_means_labels(codes[has], max(count, 1 + (size >= FEWEST_TO_PART)), 0, 1)
        leaves[has] = own + len(owners)
        owners += [cluster] * (own.max() + 1)
    linkage = in_turn(linkage_of(_joins(codes, leaves, np.array(owners)), len(owners)))
    return _over(linkage, leaves, embeddings, clusters, view_sizes)


def top_of(linkage: Linkage, embeddings: Codes, clusters: Numbers, view_sizes: list[int]) -> Tree:
    """Of a tree over these samples."""
    wanted = max(FEWEST_LEAVES, LEAVES_A_CLUSTER * (int(clusters.max()) + 1))
    count = max(2, min(wanted, len(clusters) // (FEWEST_TO_PART // 2)))
    leaves = hierarchy.fcluster(in_turn(linkage), count, "maxclust").astype(np.int64) - 1
    top = in_turn(linkage_of(joins_of(linkage, leaves)[1 - count :], count))
    return _over(top, leaves, embeddings, clusters, view_sizes)


def main_branches(linkage: Linkage, points: Codes, k: int) -> Numbers:
    """The k clusters at the top. A twig of a few strays is none, and joins the nearest."""
    count, sizes = len(points), np.r_[np.ones(len(points)), linkage[:, 3]]
    smaller = sizes[linkage[:, :2].astype(int)].min(1)
    least = min(TWIG * count / k, np.sort(smaller)[1 - k])
    last = np.flatnonzero(smaller >= least)[1 - k]
    parts = hierarchy.fcluster(in_turn(linkage), count - last, "maxclust").astype(np.int64) - 1
    main = np.argsort(-np.bincount(parts), kind="stable")[:k]
    means = at_unit_length(np.stack([points[parts == one].mean(0) for one in main]))
    places = np.full(parts.max() + 1, -1)
    places[main] = np.arange(k)
    clusters: Numbers = places[parts]
    clusters[clusters < 0] = (points[clusters < 0] @ means.T).argmax(1)
    return clusters


def sample_linkage(tree: Tree, leaves: Numbers, embeddings: Codes) -> Linkage:
    """Within a leaf it is Ward's, with heights below 1."""
    codes, joins = joined(views_in(embeddings, tree.view_sizes.tolist()), leaves), []
    for leaf in range(len(tree)):
        rows = np.flatnonzero(leaves == leaf)
        for part in np.array_split(rows, 1 + len(rows) // MOST_FOR_WARD) if len(rows) > 1 else []:
            joins += joins_of(hierarchy.ward(codes[part]), part)
            joins += [(joins[-1][0], int(rows[0]), int(part[0]))] * int(part[0] != rows[0])
    highest = 1.1 * max((height for height, _, _ in joins), default=0) or 1
    joins = [(height / highest, first, second) for height, first, second in joins]
    firsts = dict(np.transpose(np.unique(leaves, return_index=True)).tolist())
    for height, pair in enumerate(tree.children, 1):
        if len(sides := [firsts[node] for node in pair if node in firsts]) == 2:
            joins.append((height, sides[0], sides[1]))
        if sides:
            firsts[len(tree) + height - 1] = sides[0]
    return linkage_of(joins, len(leaves))


def _joins(codes: Codes, leaves: Numbers, owners: Numbers) -> Iterator[tuple[float, int, int]]:
    """A join within a cluster gets a height below 1, and one of two clusters above."""
    flows, sums = Graph(codes, NEIGHBOURS).flows(leaves), indicators(leaves).T @ codes
    tables: list[merging.Table] = [
        flows,
        sums @ sums.T.astype("f8"),
        np.diag(flows.sum(1)),
        np.diag(np.bincount(leaves)),
    ]
    for cluster in np.unique(owners):
        own = np.flatnonzero(owners == cluster)
        for cost, first, second in merging.by_edges_and_scatter([t[own][:, own] for t in tables]):
            yield cost / (1 + cost), int(own[first]), int(own[second])
    _, firsts, places = np.unique(owners, return_index=True, return_inverse=True)
    members = indicators(places).astype("f8")
    joins = merging.by_edges_and_scatter(
        [(members.T @ one @ members).astype("f8") for one in tables]
    )
    for height, (_, first, second) in enumerate(joins, 2):
        yield height, int(firsts[first]), int(firsts[second])


def _over(
    linkage: Linkage, leaves: Numbers, embeddings: Codes, clusters: Numbers, view_sizes: list[int]
) -> Tree:
    count, members, has = len(linkage) + 1, indicators(leaves), ~np.isnan(embeddings)
    usual = np.nansum(embeddings, 0) / has.sum(0).clip(1)  # for a leaf that lacks a view
    sums = members.T @ np.nan_to_num(embeddings - usual)
    centres = (usual + sums / (members.T @ has).clip(1)).astype(np.float32)
    scatters = [
        np.nansum(np.square(one)) / np.sum(~np.isnan(one[:, 0])).clip(1)
        for one in views_in(embeddings - centres[leaves], view_sizes)
    ]
    temperatures = np.clip(TEMPERATURE * np.array(scatters, np.float32), 1e-3, None)
    nothing = np.zeros(count, np.int64)
    tree = Tree(linkage, nothing, nothing, centres, np.array(view_sizes), temperatures)
    return tree.regrouped(leaves, clusters, int(clusters.max()) + 1)
