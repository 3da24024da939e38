"""Nodes with their edges. Read as any other source, it gives the nodes' features."""

import hashlib
import os
import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from numpy.typing import NDArray

from ..inputs.graphs import Edges
from .source import Chunk, Index, Source

EDGES = re.compile(r"edges(0|[1-9]\d*)?|edge_index")


def file_key(path: Path) -> str:
    """Stand for a file's name without its extension. The name itself stays out of a model."""
    return hashlib.sha256(os.fsencode(path.stem)).hexdigest()[:8]


class NodeSource(Source):
    """Adds to a source of features."""

    def __init__(self, nodes: Source) -> None:
        self.nodes, self.has_own_ids = nodes, nodes.has_own_ids

    def __len__(self) -> int:
        return len(self.nodes)

    def ids(self) -> list[str]:
        return self.nodes.ids()

    def true_labels(self) -> NDArray[Any]:
        return self.nodes.true_labels()


class GraphSource(NodeSource):
    def __init__(self, nodes: Source, edges: Mapping[str, Edges]) -> None:
        super().__init__(nodes)
        self.edges = dict(sorted(edges.items(), key=lambda one: (len(one[0]), one[0])))
        self.file_keys: dict[str, str] = {}  # of the sets that were read from files

    def chunks(self, size: int, start: int = 0) -> Iterator[Chunk]:
        return self.nodes.chunks(size, start)

    def subset(self, rows: Sequence[int]) -> Source:
        """Of the features alone, unless it is all of them."""
        return self if len(rows) == len(self) else self.nodes.subset(rows)

    def index(self) -> Index:
        return self.nodes.index()

    def fingerprint(self) -> str:
        return self.nodes.fingerprint() + self.edges_fingerprint()

    def edges_fingerprint(self) -> str:
        digest = hashlib.sha256()
        for name, edges in self.edges.items():
            digest.update(f"{name}{edges.shape}".encode() + edges.tobytes())
        return digest.hexdigest()
