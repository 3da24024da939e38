"""The groups that a method has found in a representation."""

from dataclasses import dataclass, field
from typing import Any, Self

from torch import Tensor
from torch.nn import functional

from ..clustering.centroids import k_means, nearest
from .representation import Representation
from .tensor_files import Contents


@dataclass(frozen=True)
class Groups:
    cluster: Tensor  # for each of the representation's `rows`
    centroids: Tensor | None = None  # among its `points`, if k-means found the groups
    sureness: Tensor | None = None  # the share of a row's neighbours that are in its group
    agreement: list[float] = field(default_factory=list)  # that share for each view, on average
    k_candidates: list[int] = field(default_factory=list)  # best first, if k was estimated
    linkage: Tensor | None = None  # SciPy's, over `rows`, if the groups are cut from a tree

    @classmethod
    def around(cls, centroids: Tensor, points: Tensor) -> Self:
        return cls(nearest(points, centroids), centroids)

    @classmethod
    def by_k_means(cls, points: Tensor, k: int, seed: int) -> Self:
        return cls.around(k_means(points, k, seed), points)

    @property
    def count(self) -> int:
        return int(self.cluster.max()) + 1

    def start(self) -> Tensor:
        """A copy of the centroids, for a later step to move."""
        assert self.centroids is not None
        return self.centroids.clone()

    def centroids_in(self, found: Representation, view: int) -> Tensor:
        """k-means' own if they lie among that view's codes, and else the members' means."""
        if self.centroids is not None and len(found.views) == 1:
            return self.start()
        has, places = found.members(view)
        members = functional.one_hot(self.cluster)[has].float()
        return members.T @ found.views[view].codes[places] / members.sum(0).clamp(min=1)[:, None]

    def to_contents(self) -> Contents:
        tensors = {name: one for name, one in vars(self).items() if isinstance(one, Tensor)}
        return Contents(tensors, {n: one for n, one in vars(self).items() if n not in tensors})

    @classmethod
    def from_contents(cls, contents: Contents, frozen: object) -> Self:
        fields: dict[str, Any] = contents.facts | contents.tensors
        return cls(**fields)
