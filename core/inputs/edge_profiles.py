"""What training saw of each set of edges, by which it is known again in any place of the order."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from pydantic import BaseModel, ConfigDict, FiniteFloat

from .vectors import Vectors

if TYPE_CHECKING:
    from scipy.sparse import csr_array

# How much a set may differ in another graph, as standard deviations.
HOMOPHILY_DRIFT = 0.25  # of the most homophilous set's
DEGREE_DRIFT = 0.5  # of its logarithm
CLEARLY_BETTER = 6.0  # in squared deviations: twenty times as likely
MOST_FROM_DEGREE = 4.0  # a set may grow, so its degree decides only where homophily does not
SAME = 1e-4  # as for the very graph that was trained on


class EdgeProfile(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    homophily: FiniteFloat  # the mean cosine between a node's features and its neighbours'
    degree: FiniteFloat  # the mean
    file_key: str | None = None


class Measured(NamedTuple):
    homophily: float
    error: float  # its standard error
    degree: float

    @classmethod
    def of(cls, edges: "csr_array", own: Vectors) -> "Measured":
        """`own` are the nodes' projected features, whose last number is a constant."""
        directions = own[:, :-1] / np.linalg.norm(own[:, :-1], axis=1, keepdims=True).clip(1e-12)
        degrees = np.diff(edges.indptr)
        if not degrees.any():
            return cls(0, 0, 0)
        cosines = (directions * (edges @ directions)).sum(1)[degrees > 0] / degrees[degrees > 0]
        # Both ends of an edge tell the same, and a handful of nodes tell little even if they agree.
        error = np.sqrt((2 * cosines.var() + 1 / len(cosines)) / len(cosines))
        return cls(float(cosines.mean()), float(error), float(degrees.mean()))


def matched(given: Mapping[str, Measured], trained: Mapping[str, EdgeProfile]) -> dict[str, str]:
    """Name each given set as the model does: as it came, unless another order fits far better."""
    from scipy.optimize import linear_sum_assignment

    names, seen = list(trained), np.array(list(given.values())).reshape(-1, 3)
    homophily, degree = np.array([(one.homophily, one.degree) for one in trained.values()]).T
    variance = (HOMOPHILY_DRIFT * np.abs(homophily).max()) ** 2 + seen[:, 1:2] ** 2 + 1e-6
    has_edges = seen[:, 2] > 0
    costs = (seen[:, :1] - homophily) ** 2 / variance * has_edges[:, None]
    # A part of a graph has lower degrees in all its sets, so only all of them can be compared.
    if has_edges.sum() == len(names) and degree.all():
        gaps = np.log(seen[:, 2:] / degree) ** 2 / DEGREE_DRIFT**2
        costs += gaps * min(1, MOST_FROM_DEGREE / max(gaps.max(), SAME))
    rows, best = linear_sum_assignment(costs)
    own = [names.index(name) for name in given]
    as_given, at_best = costs[rows, own].sum(), costs[rows, best].sum()
    is_better = as_given > at_best + CLEARLY_BETTER or (
        at_best < SAME < as_given and has_edges.all()
    )
    return {name: names[at] for name, at in zip(given, best if is_better else own, strict=True)}
