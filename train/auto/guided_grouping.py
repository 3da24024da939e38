"""Groups that follow the user's examples, starting from those found without them."""

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import linear_sum_assignment
from sklearn.linear_model import LogisticRegression

from ..clustering.graph import Codes, Graph, Partition

CONFIRMED_FROM = 0.9  # of a group's examples have one name, and of that name's are in the group
STAND_INS = 10  # members that serve as the examples of a confirmed or unnamed group
REACH, SPREADING_ROUNDS = 0.99, 60


def group_from_examples(
    codes: Codes, graph: Graph, found: Partition, examples: NDArray[np.int64]
) -> Partition:
    """`examples` holds rows and their names' indices. Name i gets group i, and the rest follow."""
    rows, named = examples.T
    k, name_count = found.max() + 1, named.max() + 1
    votes = np.zeros((k, k))  # of each name, in each found group
    np.add.at(votes, (named, found[rows]), 1)
    # A name takes the group with most of its examples, which leaves the emptiest for no name.
    order = linear_sum_assignment(votes, maximize=True)[1]
    votes, found = votes[:, order], order.argsort()[found]
    is_kept = votes.diagonal() >= CONFIRMED_FROM * np.maximum(votes.sum(0), votes.sum(1))

    seeds = np.zeros((len(codes), k), bool)
    for group in np.flatnonzero(is_kept | (np.arange(k) >= name_count)):
        members = np.setdiff1d(np.flatnonzero(found == group), rows)
        seeds[members[:: 1 + len(members) // STAND_INS], group] = True
    seeds[rows, named] = True
    if not seeds.any(0).all():  # every member of an unnamed group is an example
        groups = found.copy()
    else:
        likelihood = _spread(graph, seeds) * _classified(codes, graph, seeds)
        groups = np.where(is_kept[found], found, likelihood.argmax(1))
    pinned, theirs = seeds.nonzero()
    groups[pinned] = theirs
    return np.unique(groups, return_inverse=True)[1]


def _spread(graph: Graph, seeds: NDArray[np.bool_]) -> Codes:
    """Label spreading, with the same total for each group however many seeds it has."""
    reached = start = seeds.astype(np.float32)
    for _ in range(SPREADING_ROUNDS):
        reached = REACH * graph.averaged(reached) + start
    # The floor lets the classifier decide for a piece of the graph that no seed reaches.
    shares: Codes = reached / reached.sum(0) + 1e-3 / len(graph)
    return shares


def _classified(codes: Codes, graph: Graph, seeds: NDArray[np.bool_]) -> Codes:
    """A linear classifier learns which directions tell the names apart, as the graph cannot."""
    rows, groups = seeds.nonzero()
    scaled = codes / np.sqrt(codes.var(0).sum())
    classifier = LogisticRegression(C=20, class_weight="balanced", max_iter=1000)
    scores = classifier.fit(scaled[rows], groups).predict_proba(scaled)
    return graph.averaged(graph.averaged(scores))
