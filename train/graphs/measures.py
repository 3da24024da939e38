"""What the features and a set of edges are worth, judged without labels."""

import numpy as np
from scipy import sparse
from sklearn.metrics import adjusted_rand_score

from ..clustering.centroids import k_means_of_sample, some_of
from ..clustering.graph import Codes, Partition, at_unit_length, indicators, modularity
from .projecting import main_axes

NOISE_BELOW = 1.1  # times the variance that chance gives the main axes


def is_noise(features: Codes, k: int) -> bool:
    """Whether the main axes hold no more than they do once each column is shuffled on its own."""
    both = features, np.random.default_rng(0).permuted(features, axis=0)
    own, by_chance = ((one @ main_axes(one, k, seed=0)).var(0).sum() for one in both)
    return bool(own < NOISE_BELOW * by_chance)


def draft(rows: Codes, k: int, seed: int) -> Partition:
    """Quick clusters."""
    sample = rows[some_of(len(rows))]
    axes = main_axes(sample, 2 * k, seed)
    return k_means_of_sample(at_unit_length(rows @ axes - sample.mean(0) @ axes), k, seed, 4)


def reliability(features: Codes, k: int, seed: int) -> float:
    """Of their clusters, from how well those of two halves of the columns agree. 0 is chance."""
    halves = np.array_split(np.random.default_rng(seed).permutation(features.shape[1]), 2)
    agreement = max(0, adjusted_rand_score(*(draft(features[:, one], k, seed) for one in halves)))
    return float(2 * agreement / (1 + agreement))  # Spearman and Brown's, for twice the columns


def support(edges: sparse.csr_array, codes: Codes) -> float:
    """How much more alike linked nodes are than if they were shuffled, in standard errors."""
    degrees = np.diff(edges.indptr).astype(np.float32)
    if not degrees.any():
        return 0.0
    codes, says = at_unit_length(codes), 1 / degrees.clip(1)  # or a few hubs would decide
    codes = codes - codes[degrees > 0].mean(0)
    linked, damped = codes[degrees > 0], codes * np.sqrt(says)[:, None]
    a_pair = np.linalg.norm(linked.T @ linked) / len(linked)
    error = a_pair * np.sqrt(2 * says @ (edges @ says))
    return float(np.sum(damped * (edges @ damped)) / max(error, 1e-12))


def assortativity(edges: sparse.csr_array, clusters: Partition) -> float:
    """1 if every edge stays within a cluster, and 0 if as many do as by chance."""
    members = indicators(clusters)
    flows = (members.T @ (edges @ members)).astype(np.float64)
    by_chance = np.square(flows.sum(1) / flows.sum()).sum()
    return float(modularity(flows) / max(1 - by_chance, 1e-9))
