"""A graph as a model reads it: each node with its spread features."""

import logging
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import repeat

import numpy as np

from ..errors import InputError
from ..inputs.graphs import GraphPreparation
from ..inputs.images import Item, Items
from ..inputs.named_rows import features_alone
from ..inputs.node import Node
from ..inputs.spreading import BLOCK_VALUES, Spreading, say_how_matched
from ..inputs.vectors import VectorPreparation, Vectors
from .graph_source import GraphSource, NodeSource
from .one_pass import OnePassSource
from .source import Chunk, Source, identity_of
from .view_columns import Column

log = logging.getLogger("dcspc")


class _Twins:
    """Only answers need this, so the nodes are compared when it is first asked."""

    def __init__(self, nodes: Source) -> None:
        self._nodes = nodes

    def __call__(self, features: Item) -> bool:
        return self._counts[identity_of(features_alone(features))] > 1

    @cached_property
    def _counts(self) -> Counter[bytes]:
        rows = self._nodes.each()
        return Counter(identity_of(features_alone(one)) for one in rows)


class SpreadSource(NodeSource):
    """Its items are `Node`s, which any batch or subset may hold."""

    def __init__(self, nodes: Source, by: Spreading, rows: Vectors, errors: list[str]) -> None:
        super().__init__(nodes)
        self.by, self._rows, self._errors = by, rows, errors
        self._twins = _Twins(nodes)

    def chunks(self, size: int, start: int = 0) -> Iterator[Chunk]:
        for chunk in self.nodes.chunks(size, start):
            rows = slice(start, start := start + len(chunk.ids))
            columns = chunk.ids, chunk.items, self._rows[rows], self._errors[rows]
            nodes = map(Node, *columns, repeat(self._twins))
            yield Chunk(chunk.ids, list(nodes))

    def subset(self, rows: Sequence[int]) -> Source:
        if len(rows) == len(self):
            return self
        errors = [self._errors[row] for row in rows]
        part = SpreadSource(self.nodes.subset(rows), self.by, self._rows[list(rows)], errors)
        part._twins = self._twins
        return part

    def fingerprint(self) -> str:
        return self.nodes.fingerprint() + identity_of(self._rows.tobytes()).hex()


def for_model(source: Source, spreading: Spreading | None, strict: bool = True) -> Source:
    """Give the source as a model with this spreading reads it.

    Unless `strict`, a set of edges that the data lacks counts as empty.
    """
    if spreading is None:
        if strict:
            warn_of_unused_edges(source)
        return source
    if isinstance(source, SpreadSource) and source.by is spreading:
        return source
    graph = as_graph(source, spreading.preparation)
    blocks = blocks_of(graph, spreading.preparation.features)
    empty = dict.fromkeys(() if strict else spreading.preparation.edges, np.zeros((0, 2), np.int32))
    found = SpreadSource(graph.nodes, spreading, *spreading.rows(blocks, empty | graph.edges))
    found.read_from, found.opened_as = source.read_from, source.opened_as
    return found


def as_graph(source: Source, how: GraphPreparation) -> GraphSource:
    if isinstance(source, OnePassSource):
        source = source.whole()
    if list(source.views()) not in ([], ["features"]):
        raise InputError("The model labels the nodes of a graph. Give features and edges0, ...")
    if source.views():
        source = Column(source, "features")
    graph = source if isinstance(source, GraphSource) else GraphSource(source, {})
    how.check_edges(graph.edges)
    known = {one.file_key: name for name, one in how.profiles.items()}
    names = {name: known.get(graph.file_keys.get(name, ""), "") for name in graph.edges}
    is_each_known = all(names.values()) and len(set(names.values())) == len(names)
    if is_each_known and len(known) == len(how.profiles):
        say_how_matched(names, "their files' names")
        return GraphSource(graph.nodes, {names[name]: one for name, one in graph.edges.items()})
    return graph


def warn_of_unused_edges(source: Source) -> None:
    if isinstance(source, GraphSource):
        log.warning("The model was not trained on a graph, so the data's edges are left out.")


def blocks_of(nodes: Source, how: VectorPreparation) -> Iterator[Items]:
    return (chunk.items for chunk in nodes.chunks(max(1, BLOCK_VALUES // how.size)))
