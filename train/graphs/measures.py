"""What the features and a set of edges are worth, judged without labels."""

import numpy as np
from scipy import sparse

from ..clustering.graph import Codes, Partition, at_unit_length, indicators, modularity
from .projecting import main_axes

NOISE_BELOW = 1.1  # times the variance that chance gives the main axes


def is_noise(features: Codes, k: int) -> bool:
    """Whether the main axes hold no more than they do once each column is shuffled on its own."""
    both = features, np.random.default_rng(0).permuted(features, axis=0)
    own, by_chance = ((one @ main_axes(one, k, seed=0)).var(0).sum() for one in both)
    return bool(own < NOISE_BELOW * by_chance)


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
