"""Spreads the nodes' features along their edges. Training, labelling and serving all use this."""

import logging
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from .edge_profiles import Measured, matched
from .graphs import Edges, GraphPreparation
from .images import Items
from .vectors import VectorPreparation, Vectors

if TYPE_CHECKING:
    from scipy.sparse import csr_array

# Stored models depend on these.
FARTHEST = 4.0  # a scaled feature, or one corrupt node would swamp its neighbours
HUB_FROM, HUB_DAMPING = 40, 0.75  # a neighbour counts for (1 + its edges / 40) ** -0.75
IDLE_SHARE = 0.3  # of a set's weight stays with a node that has no edge in it

BLOCK_VALUES = 2**21  # of the features, that are scaled at one time

log = logging.getLogger("dcspc")


@dataclass(frozen=True, eq=False)
class Projection:
    """To a few numbers a node. It comes first, so that a hop's cost does not grow with D."""

    centre: Vectors  # (D,)
    factor: Vectors  # (D,)
    are_counts: bool  # of words or the like, so that each row is brought to unit length
    axes: Vectors  # (D, d)
    offset: Vectors  # (d,)

    def scaled(self, features: Vectors) -> Vectors:
        values = (features.astype(np.float64) - self.centre) * self.factor
        if self.are_counts:
            values /= np.linalg.norm(values, axis=1, keepdims=True).clip(1e-300)
        return values.clip(-FARTHEST, FARTHEST).astype(np.float32)

    def __call__(
        self, blocks: Iterable[Items], how: VectorPreparation
    ) -> tuple[Vectors, list[str]]:
        """And each node's error, or ""."""
        rows, errors = [np.empty((0, len(self.offset)), np.float32)], []
        for features, own in map(how.prepare_all, blocks):
            rows.append(self.scaled(features) @ self.axes + self.offset)
            errors += own
        return np.concatenate(rows), errors


@dataclass(frozen=True, eq=False)
class Spreading:
    preparation: GraphPreparation
    projection: Projection

    def rows(
        self, blocks: Iterable[Items], edges: Mapping[str, Edges]
    ) -> tuple[Vectors, list[str]]:
        """An unreadable node has NaN and an error, and its edges are left out."""
        how = self.preparation
        own, errors = self.projection(blocks, how.features)
        is_read = np.array([not error for error in errors], bool)
        given = {n: adjacency(one, is_read) for n, one in edges.items() if n in how.needed_edges}
        if how.profiles and len(own):
            names = matched({n: Measured.of(one, own) for n, one in given.items()}, how.profiles)
            given = {names[name]: one for name, one in given.items()}
            say_how_matched(names, "what they link")
        how.check_complete(given, len(own))
        sets = [given[n] if n in given else adjacency(None, is_read) for n in how.used_edges]
        rows = spread(own, sets, list(how.used_edges.values()), how.hops)
        rows[~is_read] = np.nan
        return rows, errors


def say_how_matched(names: Mapping[str, str], evidence: str) -> None:
    if moves := [f"{given} is its {own}" for given, own in names.items() if given != own]:
        log.warning(
            "The edges are not in the model's order. By %s, %s.", evidence, ", and ".join(moves)
        )


def adjacency(edges: Edges | None, is_read: NDArray[np.bool_]) -> "csr_array":
    """Each edge once in each direction, without loops, and the same for any order of the edges."""
    from scipy import sparse

    first, second = np.zeros((2, 0), np.int32) if edges is None else edges.T
    kept = (first != second) & is_read[first] & is_read[second]
    given = np.ones(np.count_nonzero(kept), bool), (first[kept], second[kept])
    one_way = sparse.csr_array(given, (len(is_read), len(is_read)))
    return (one_way + one_way.T).astype(np.float32)


def spread(
    own: Vectors, sets: Sequence["csr_array"], weights: Sequence[float], hops: Sequence[float]
) -> Vectors:
    """The weighted sum of each hop's rows. One hop draws on all the sets of edges."""
    total, step = np.float32(hops[0]) * own, _step(sets, weights) if sets else None
    for weight in hops[1:]:
        own = own if step is None else step @ own
        total += np.float32(weight) * own
    return total


def _step(sets: Sequence["csr_array"], weights: Sequence[float]) -> Any:
    """Its rows sum to 1. In each set, a node is one of its own neighbours."""
    from scipy.sparse import diags_array

    step = None
    for edges, weight in zip(sets, weights, strict=True):
        degrees = np.diff(edges.indptr).astype(np.float32)
        says = (1 + degrees / HUB_FROM) ** -HUB_DAMPING
        shares = np.where(degrees, 1, np.float32(IDLE_SHARE)) * weight / (edges @ says + says)
        part = (edges + diags_array(np.ones_like(says))).tocsr()
        part.data *= says[part.indices] * np.repeat(shares, np.diff(part.indptr))
        step = part if step is None else step + part
    assert step is not None
    step.data /= np.repeat(step.sum(1), np.diff(step.indptr))
    return step
