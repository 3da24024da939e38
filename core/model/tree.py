"""A binary tree over a model's fine groups. Its clusters are one cut of it."""

import io
from collections.abc import Iterable
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import NDArray
from scipy.cluster import hierarchy
from scipy.spatial.distance import pdist

from .fusion import Codes, views_in
from .manifest import Manifest
from .model_folder import StrPath, read_file

Numbers = NDArray[np.int64]
Linkage = NDArray[np.float64]  # SciPy's

TREE = "tree.npz"
OWN_LEAF_FROM = 0.4  # of a leaf's members, if they have gone to another cluster than the rest


@dataclass(frozen=True, eq=False)
class Tree:
    linkage: Linkage  # over the leaves. Its heights count the joins, from 1.
    cluster: Numbers  # of each leaf
    sizes: Numbers
    centres: Codes  # each leaf's mean embedding
    view_sizes: Numbers  # how many of an embedding's numbers each view has
    temperatures: Codes  # what each view's squared distances are divided by

    def __len__(self) -> int:
        return len(self.cluster)

    @property
    def k(self) -> int:
        return int(self.cluster.max()) + 1

    @cached_property
    def under(self) -> list[list[int]]:
        """The leaves of each node, in SciPy's numbering."""
        leaves = [[leaf] for leaf in range(len(self))]
        for first, second in self.children:
            leaves.append(leaves[first] + leaves[second])
        return leaves

    @cached_property
    def children(self) -> list[list[int]]:
        """Of each join, with the larger one first."""
        sizes, pairs = self.sizes.tolist(), []
        for pair in self.linkage[:, :2].astype(int).tolist():
            pairs.append(sorted(pair, key=lambda node: -sizes[node]))
            sizes.append(sizes[pair[0]] + sizes[pair[1]])
        return pairs

    def cut(self, count: int) -> Numbers:
        """Each leaf's part. Where a cluster is parted, its largest part keeps the id."""
        parts, own = self.cluster.copy(), len(self) - self.k
        for first, second in self.children[own : len(self) - count]:
            leaves = self.under[first] + self.under[second]
            parts[leaves] = parts[leaves].min()
        for new, (_, second) in enumerate(self.children[len(self) - count : own][::-1], self.k):
            parts[self.under[second]] = new
        return np.unique(parts, return_inverse=True)[1]

    def leaves_of(self, embeddings: Codes, clusters: Numbers) -> Numbers:
        """The nearest within each one's cluster. A view is NaN where a sample lacks it."""
        leaves, sizes = np.zeros(len(clusters), np.int64), self.view_sizes.tolist()
        for cluster in range(self.k):
            rows, own = clusters == cluster, np.flatnonzero(self.cluster == cluster)
            views = views_in(embeddings[rows], sizes), views_in(self.centres[own], sizes)
            nearness = np.zeros((np.count_nonzero(rows), len(own)))
            for codes, centres, temperature in zip(*views, self.temperatures, strict=True):
                closer = 2 * codes @ centres.T.astype("f8") - np.square(centres, dtype="f8").sum(1)
                nearness += np.nan_to_num(closer) / temperature
            leaves[rows] = own[nearness.argmax(1)]
        return leaves

    def regrouped(self, leaves: Numbers, clusters: Numbers, k: int) -> Self:
        """The most like tree of which these k clusters are a cut. Empty leaves are dropped."""
        shared = np.zeros((len(self), k))
        np.add.at(shared, (leaves, clusters), 1)
        enough = np.minimum(OWN_LEAF_FROM * shared.sum(1), shared.max(1)).clip(1)
        is_kept = shared >= enough[:, None]
        lacking = np.flatnonzero(~is_kept.any(0))
        is_kept[shared.argmax(0)[lacking], lacking] = True
        old, cluster = is_kept.nonzero()
        heights = np.zeros((len(self), len(self)))
        for height, (first, second) in enumerate(self.children, 1):
            heights[np.ix_(self.under[first], self.under[second])] = height
        apart = (heights + heights.T)[np.ix_(old, old)][np.triu_indices(len(old), 1)]
        apart += len(self) * pdist(cluster[:, None], "hamming")
        linkage = in_turn(hierarchy.linkage(apart, "average")) if len(apart) else np.zeros((0, 4))
        sizes = shared[old, cluster].astype(np.int64)
        return replace(
            self, linkage=linkage, cluster=cluster, sizes=sizes, centres=self.centres[old]
        )

    def counted(self, leaves: Numbers) -> Self:
        return replace(self, sizes=np.bincount(leaves, minlength=len(self)))

    def to_bytes(self) -> bytes:
        np.savez(buffer := io.BytesIO(), **asdict(self))
        return buffer.getvalue()


def read_tree(folder: StrPath, manifest: Manifest) -> Tree | None:
    if not manifest.tree:
        return None
    with np.load(io.BytesIO(read_file(folder, manifest, manifest.tree))) as arrays:
        return Tree(**arrays)


def linkage_of(joins: Iterable[tuple[float, int, int]], count: int) -> Linkage:
    """From each join's height, and a member of either side."""
    sets, nodes = hierarchy.DisjointSet(range(count)), list(range(count))
    rows: list[list[float]] = []
    for height, first, second in sorted(joins, key=lambda join: join[0]):
        pair = sorted([nodes[sets[first]], nodes[sets[second]]])
        sets.merge(first, second)
        nodes[sets[first]] = count + len(rows)
        rows.append([*pair, height, sets.subset_size(first)])
    return np.array(rows, np.float64).reshape(-1, 4)


def joins_of(linkage: Linkage, members: Iterable[int]) -> list[tuple[float, int, int]]:
    """The other way round. `members` stand for its leaves."""
    members, joins = list(members), []
    for first, second, height, _ in linkage.tolist():
        joins.append((height, members[int(first)], members[int(second)]))
        members.append(members[int(first)])
    return joins


def in_turn(linkage: Linkage) -> Linkage:
    """With heights that count the joins, so that there is a cut for every number."""
    return np.column_stack([linkage[:, :2], np.arange(1, len(linkage) + 1), linkage[:, 3]])
