"""Which of the images the page shows. How many does not grow with the set."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray
from sklearn.decomposition import PCA
from sklearn.manifold import TSNE
from sklearn.neighbors import NearestNeighbors

from ..core.model.fusion import Codes, joined, views_in
from ..core.model.labels import Labels
from ..core.model.manifest import Manifest

STRIP = 12  # typical or doubtful images of one group
IN_ALL_STRIPS = 1200
ON_MAP = 1200
TITLED = 30
OUTLIERS = 48
CLOSEST_PAIRS = 8
COMPARED, NEIGHBOURS, TOUCHING = 2000, 3, 0.05

Rows = NDArray[np.intp]


@dataclass(frozen=True)
class Group:
    """A cluster, or the clusters that share a name."""

    clusters: list[int]
    name: str
    rows: Rows
    typical: list[int]
    doubtful: list[int]

    @property
    def title(self) -> str:
        return ("Cluster " if len(self.clusters) == 1 else "Clusters ") + ", ".join(
            map(str, self.clusters)
        )


def with_comparable_views(labels: Labels, manifest: Manifest) -> Labels:
    """For the map: each view gets the same spread, and a missing one its cluster's mean."""
    assert labels.embedding is not None
    views = views_in(labels.embedding, [view.embedding_size for view in manifest.views])
    return replace(labels, embedding=joined(views, labels.cluster))


def select_groups(labels: Labels, manifest: Manifest) -> list[Group]:
    assert labels.embedding is not None
    firsts = sorted(set(manifest.groups))
    strip = max(1, min(STRIP, IN_ALL_STRIPS // (2 * len(firsts))))
    groups = []
    for first in firsts:
        clusters = [cluster for cluster, one in enumerate(manifest.groups) if one == first]
        rows = np.flatnonzero(np.isin(labels.cluster, clusters))
        by_confidence = rows[np.argsort(labels.confidence[rows], kind="stable")]
        doubtful = by_confidence[: min(strip, len(rows) // 2)]
        # Of the surer half, those nearest to a centroid: the surest alone are extremes.
        sure = by_confidence[max(len(doubtful), min(len(rows) // 2, len(rows) - strip)) :]
        lacking = np.isnan(labels.embedding[sure]).sum(1)  # samples with every view come first
        typical = sure[np.lexsort((labels.outlier_score[sure], lacking))][:strip]
        groups.append(
            Group(clusters, manifest.names[first], rows, typical.tolist(), doubtful.tolist())
        )
    return groups


def select_outliers(labels: Labels) -> list[int]:
    rows = np.flatnonzero(labels.outlier)
    farthest: list[int] = rows[np.argsort(-labels.outlier_score[rows])][:OUTLIERS].tolist()
    return farthest


def closest_pairs(labels: Labels, groups: list[Group]) -> list[tuple[int, int, float]]:
    """Groups that touch, with the share of their members' nearest neighbours that cross over."""
    assert labels.embedding is not None
    random, each = np.random.default_rng(0), max(20, COMPARED // len(groups))
    drawn = {
        index: random.permutation(group.rows)[:each]
        for index, group in enumerate(groups)
        if len(group.rows) > NEIGHBOURS
    }
    if len(drawn) < 2:
        return []
    own = np.repeat(list(drawn), list(map(len, drawn.values())))
    codes = labels.embedding[np.concatenate(list(drawn.values()))]
    search = NearestNeighbors(n_neighbors=NEIGHBOURS, algorithm="brute").fit(codes)
    links = np.zeros((len(groups), len(groups)))
    np.add.at(links, (own[:, None], own[search.kneighbors(return_distance=False)]), 1)
    shares = np.triu((links + links.T) / (links.sum(1) + links.sum(1)[:, None]).clip(1), 1)
    pairs = [(int(a), int(b), float(shares[a, b])) for a, b in np.argwhere(shares >= TOUCHING)]
    return sorted(pairs, key=lambda pair: -pair[2])[:CLOSEST_PAIRS]


def select_for_map(groups: list[Group]) -> list[tuple[int, int]]:
    """A sample of each group, as (row, group)."""
    random, share = np.random.default_rng(0), ON_MAP / max(1, sum(len(g.rows) for g in groups))
    return [
        (int(row), index)
        for index, group in enumerate(groups)
        for row in random.permutation(group.rows)[: max(3, round(share * len(group.rows)))]
    ]


def lay_out_map(
    labels: Labels, picked: list[tuple[int, int]]
) -> list[tuple[int, int, float, float]]:
    """(row, group, x, y), with x and y from 0 to 1."""
    assert labels.embedding is not None
    if (points := on_a_plane(labels.embedding[[row for row, _ in picked]])) is None:
        return []
    return [(*one, x, y) for one, (x, y) in zip(picked, points.tolist(), strict=True)]


def middles(points: list[tuple[int, int, float, float]]) -> list[tuple[int, float, float]]:
    """(group, x, y) for each one's title, unless there are so many that they would hide the map."""
    groups, places = np.array([one[1] for one in points]), np.array([one[2:] for one in points])
    if len(shown := np.unique(groups).tolist()) > TITLED:
        return []
    centres = {one: np.median(places[groups == one], 0).tolist() for one in shown}
    return [(one, x, y) for one, (x, y) in centres.items()]


def on_a_plane(codes: Codes) -> Codes | None:
    """(N, 2) from 0 to 1, unless there is too little to lay out."""
    if len(np.unique(codes, axis=0)) < 4 or codes.shape[1] < 2:
        return None
    codes = PCA(min(32, *codes.shape), random_state=0).fit_transform(codes)
    perplexity = min(30, (len(codes) - 1) / 3)
    tsne = TSNE(perplexity=perplexity, max_iter=400, angle=0.8, random_state=0)
    points: Codes = tsne.fit_transform(codes)
    return (points - points.min(0)) / (np.ptp(points, axis=0) + np.float32(1e-9))
