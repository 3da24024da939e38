"""`auto` on a graph. The edges are in the spread features, so nothing is trained."""

from dataclasses import replace

import torch

from ..clustering.centroids import k_means_of_sample
from ..clustering.graph import Codes, Graph, Partition
from ..clustering.linear import Ridge
from ..engine.representation import Representation, ViewCodes
from ..engine.runner import Run
from ..networks.plain_encoders import DirectionEncoder
from .grouping import polished

RESTARTS, POLISHING_ROUNDS = 30, 3


def represent_nodes(run: Run) -> Representation:
    found = Representation.of_one(DirectionEncoder(), run.everything)
    codes = found.points
    # Nodes with the same neighbours are no copies: a large clique is a large part of its cluster.
    alone = torch.arange(len(codes), device=codes.device)
    return replace(found, views=[ViewCodes(DirectionEncoder(), codes, codes)], near_copies=alone)


def group_counts(codes: Codes, k: int, seed: int) -> tuple[Partition, Graph]:
    """Among counts of words, near neighbours are chance or cliques, and round groups do better."""
    graph, clusters = Graph.for_clusters(codes, k), k_means_of_sample(codes, k, seed, RESTARTS)
    return polished(clusters, Ridge(codes), graph, POLISHING_ROUNDS), graph
