"""A graph's nodes and edges, as a fit holds them."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from ...core.inputs.spreading import Spreading, adjacency
from ...core.inputs.vectors import Vectors
from ...core.sources.graph_source import GraphSource


@dataclass(frozen=True)
class Links:
    source: GraphSource
    spreading: Spreading
    rows: list[int]  # of the nodes that are drawn and can be read

    @cached_property
    def features(self) -> Vectors:
        """Of those rows, as they were given."""
        how, nodes = self.spreading.preparation.features, self.source.nodes.subset(self.rows)
        return np.concatenate([how.prepare_all(one.items)[0] for one in nodes.chunks(1024)])

    @cached_property
    def sets(self) -> dict[str, sparse.csr_array]:
        """The edges among those rows."""
        everyone = np.ones(len(self.source), bool)
        whole = {name: adjacency(one, everyone) for name, one in self.source.edges.items()}
        return {name: one[self.rows][:, self.rows] for name, one in whole.items()}
