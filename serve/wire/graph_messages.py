"""A graph travels whole: its edges in the same request as its nodes."""

from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

import numpy as np

from ...core.errors import InputError
from ...core.inputs.graphs import Edges, GraphPreparation
from ...core.inputs.intake import Intake
from ...core.inputs.vectors import Vectors
from ...core.sources.edges import checked_rows
from ...protos import labeler_pb2 as pb
from .limits import Limits


class SentGraph(NamedTuple):
    features: Vectors
    edges: dict[str, Edges]


def graph_preparation(intake: Intake) -> GraphPreparation | None:
    return how if isinstance(how := intake.preparations[0], GraphPreparation) else None


def pack_edges(edges: Mapping[str, Edges]) -> list[pb.Edges]:
    return [pb.Edges(name=name, data=one.astype("<u4").tobytes()) for name, one in edges.items()]


def unpack_edges(sets: Iterable[pb.Edges]) -> Iterable[tuple[str, Any]]:
    for number, one in enumerate(sets):
        if len(data := one.data) % 8:
            raise InputError(f"{len(data)} bytes are not edges. Send pairs of uint32.")
        yield one.name or f"edges{number}", np.frombuffer(data, "<u4").reshape(-1, 2)


def checked_graph(
    features: object, sets: Iterable[tuple[str, Any]], how: GraphPreparation, limits: Limits
) -> SentGraph:
    if not isinstance(features, np.ndarray) or features.ndim != 2:
        raise InputError(f"The model takes a graph's nodes, as vectors of {how.features}.")
    how.features.check(features)
    limits.check_nodes(len(features))
    edges: dict[str, Edges] = {}
    for name, pairs in sets:
        how.check_edges([name])
        if name in edges:
            raise InputError(f"{name} has come twice. Send each set of edges once.")
        edges[name] = checked_rows(pairs, len(features), name)
    return SentGraph(features, edges)
