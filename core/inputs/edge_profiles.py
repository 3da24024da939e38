"""What training saw of each set of edges, by which it is known again in any place of the order."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from pydantic import BaseModel, ConfigDict, FiniteFloat

from .vectors import Vectors

if TYPE_CHECKING:
    from scipy.sparse import csr_array

# How much a set may differ in another graph, as standard deviations.
HOMOPHILY_DRIFT, LEAST_DRIFT = 0.15, 0.005  # a share of its own, and a cosine
DEGREE_DRIFT = 0.2  # of its logarithm, beside the other sets'
# In squared deviations.
CLEARLY_BETTER = 4.0
MOST_FROM_DEGREE = 4.0  # a set may grow, so its degree decides only where homophily does not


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
    variance = (HOMOPHILY_DRIFT * homophily) ** 2 + LEAST_DRIFT**2 + seen[:, 1:2] ** 2
    has_edges = seen[:, 2] > 0
    costs = (seen[:, :1] - homophily) ** 2 / variance * has_edges[:, None]
    # A part of a graph has lower degrees in all its sets, so only all of them can be compared.
    if has_edges.sum() == len(names) and degree.all():
        now, then = (np.log(one) - np.median(np.log(one)) for one in (seen[:, 2], degree))
        costs += np.minimum(((now[:, None] - then) / DEGREE_DRIFT) ** 2, MOST_FROM_DEGREE)
    is_same = np.isclose(seen[:, :1], homophily, atol=1e-4) & np.isclose(seen[:, 2:], degree, 1e-4)
    costs -= 2 * CLEARLY_BETTER * is_same * has_edges[:, None]  # the very set that was trained on
    rows, best = linear_sum_assignment(costs)
    own = [names.index(name) for name in given]
    is_better = costs[rows, own].sum() > costs[rows, best].sum() + CLEARLY_BETTER
    return {name: names[at] for name, at in zip(given, best if is_better else own, strict=True)}
