"""Whether clusters are found again in half of the samples, more than in structureless ones."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from .centroids import k_means_labels
from .graph import Codes, Graph, Partition, at_unit_length, indicators, overlaps
from .linear import Axes
from .near_copies import first_near_copies, within_clusters
from .neighbours import nearest_among, nearest_neighbours
from .steady import SteadyDirections
from .threads import one_thread

JUDGED_ON = 1600
FROM_EACH = 16  # cluster, besides, so that a rare one is judged too
MOST_AXES = 128
ROUNDS = 3
QUICK_BELOW = 400  # samples, which give a noisy figure and so get twice the rounds
VOTERS = 5
FEWEST = 8  # samples; halves of fewer have no neighbours to speak of
BEST_OF_NOTHING = 0.95  # or a reference that is as steady as the data would divide by 0


class Separation(NamedTuple):
    """0 is what samples without structure give, and 1 is perfect."""

    overall: float
    of_clusters: list[float]


@one_thread("blas")
def separation(looks: Codes, clusters: Partition, k: int) -> Separation:
    """`looks` are unit descriptors, which no training has shaped towards the clusters."""
    random = np.random.default_rng(0)
    sample = _drawn(clusters, k, ROUNDS * JUDGED_ON, random)
    firsts = first_near_copies(looks[sample])  # a copy in the other half would always agree
    sample = sample[np.unique(within_clusters(firsts, k))]
    sums, sizes, references = np.zeros((2, k)), np.zeros(k), []
    rounds = 2 * ROUNDS if len(sample) < QUICK_BELOW else ROUNDS
    for _ in range(rounds if len(sample) >= FEWEST and np.ptp(clusters[sample]) else 0):
        rows = sample[_drawn(clusters[sample], k, JUDGED_ON, random)]
        ids, own = np.unique(clusters[rows], return_inverse=True)
        axes = Axes(looks[rows])
        whitened, spreads = axes.whitened(looks[rows], MOST_AXES), axes.spreads[:MOST_AXES]
        for scores in _found_again(whitened * spreads, own):
            sums[:, ids] += scores * np.bincount(own)
            sizes[ids] += np.bincount(own)

        # The same spread and the same distances from the centre, in random directions.
        directions = at_unit_length(random.standard_normal(whitened.shape, np.float32))
        shapeless = directions * np.linalg.norm(whitened, axis=1, keepdims=True) * spreads
        arbitrary = _grouped(SteadyDirections(shapeless)(shapeless), len(ids))
        references += [one[:, arbitrary].mean(1) for one in _found_again(shapeless, arbitrary)]
    if not references:
        return Separation(0.0, [0.0] * k)
    chance = (np.mean(references, 0) + np.std(references, 0)).clip(max=BEST_OF_NOTHING)[:, None]
    excess = (sums / sizes.clip(1) - chance) / (1 - chance)
    overall = excess[:, clusters].mean(1).clip(0, 1).prod()
    return Separation(float(overall), excess.clip(0, 1).prod(0).tolist())


def _drawn(
    clusters: Partition, k: int, count: int, random: np.random.Generator
) -> NDArray[np.int64]:
    """Sorted by cluster, so that every second row makes a half with the same make-up."""
    rows = random.permutation(len(clusters))
    rows = rows[np.argsort(clusters[rows], kind="stable")]
    sizes = np.bincount(clusters, minlength=k)
    places = np.arange(len(rows)) - np.repeat(sizes.cumsum() - sizes, sizes)
    wanted = np.maximum(FROM_EACH, sizes * count / len(rows))
    return np.extract(places < np.repeat(wanted, sizes), rows)


def _found_again(codes: Codes, clusters: Partition) -> list[NDArray[np.float64]]:
    """(2, k) for each half: how well the other half's groups match, and how few neighbours stray.

    Both must beat chance: a square of noise is cut the same way twice, but through its neighbours.
    """
    k, scores = int(clusters.max()) + 1, []
    for seen, unseen in ((0, 1), (1, 0)):
        space = SteadyDirections(codes[seen::2])
        known, new, own = space(codes[seen::2]), space(codes[unseen::2]), clusters[unseen::2]
        voters = nearest_among(known, new, int(np.clip(len(known) / k / 2, 1, VOTERS)))
        found = indicators(_grouped(known, k))[voters].sum(1).argmax(1)
        near = nearest_neighbours(new, int(np.clip(len(new) / k / 4, 3, 50)))
        sizes = np.bincount(own, minlength=k)
        reach = np.maximum(sizes / 4, (sizes - 1).clip(1, 3))  # a small cluster has few to offer
        counted = np.arange(near.shape[1]) < reach[own, None]
        at_home = np.mean(own[near] == own[:, None], 1, where=counted)
        inside = np.bincount(own, at_home, k) / sizes.clip(1)
        share = sizes / (len(own) + 1e-6)
        scores.append(((np.stack([overlaps(own, found, k), inside]) - share) / (1 - share)).clip(0))
    return scores


def _grouped(codes: Codes, k: int) -> Partition:
    k = min(k, len(codes))
    vectors = Graph.for_clusters(codes, k).spectrum(k, seed=0)[1]
    return k_means_labels(at_unit_length(vectors), k, seed=0, restarts=2)
