"""How well clusters agree with true classes."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.optimize import linear_sum_assignment
from sklearn.metrics import adjusted_rand_score, normalized_mutual_info_score
from sklearn.metrics.cluster import contingency_matrix

from ..errors import InputError
from ..model.labels import UNREADABLE, Labels
from ..model.manifest import Manifest


class Scores(NamedTuple):
    acc: float  # under the best one-to-one map from clusters to classes
    nmi: float  # mutual information over the larger entropy, as in the paper
    ari: float

    def __str__(self) -> str:
        return f"ACC {self.acc:.4f}  NMI {self.nmi:.4f}  ARI {self.ari:.4f}"


def score(classes: ArrayLike, clusters: ArrayLike) -> Scores:
    table = contingency_matrix(classes, clusters)
    matched = table[linear_sum_assignment(table, maximize=True)].sum()
    return Scores(
        float(matched / np.sum(table)),
        float(normalized_mutual_info_score(classes, clusters, average_method="max")),
        float(adjusted_rand_score(classes, clusters)),
    )


def score_labels(classes: ArrayLike, labels: Labels, manifest: Manifest) -> Scores:
    """Over the readable images. Clusters that share a name count as one."""
    readable = labels.cluster != UNREADABLE
    if not readable.any():
        raise InputError(f"No image can be read. The first one's error: {labels.error[0]}.")
    return score(np.asarray(classes)[readable], np.array(manifest.groups)[labels.cluster[readable]])


def dendrogram_purity(classes: ArrayLike, linkage: ArrayLike) -> float:
    """Over all pairs of one class: its share of the smallest branch that holds both."""
    numbers = np.unique(classes, return_inverse=True)[1]
    sizes, total = np.bincount(numbers), 0.0
    counts = dict(enumerate(np.eye(len(sizes))[numbers]))
    for node, pair in enumerate(np.asarray(linkage)[:, :2].astype(int).tolist(), len(numbers)):
        first, second = map(counts.pop, pair)
        counts[node] = both = first + second
        total += (first * second) @ both / both.sum()
    return float(total / (sizes @ (sizes - 1) / 2))
