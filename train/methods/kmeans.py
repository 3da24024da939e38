"""k-means on the pixels or the scaled features themselves."""

from dataclasses import dataclass
from typing import ClassVar

from ..clustering.centroids import assign_leaving_none_empty
from ..engine.estimator import Clusterer, Start
from ..engine.groups import Groups
from ..engine.representation import Representation
from ..engine.runner import Run
from ..networks.head import Head
from ..networks.plain_encoders import FlatEncoder

TEMPERATURE = 0.2  # of the mean squared distance to the nearest centroid


@dataclass(repr=False, eq=False, kw_only=True)
class KMeans(Clusterer):
    method: ClassVar[str] = "kmeans"
    saves_steps: ClassVar[bool] = False  # its codes are a copy of all the data

    def represent(self, run: Run) -> Representation:
        return Representation.of_one(FlatEncoder(), run.data)

    def partition(self, run: Run, found: Representation) -> Groups:
        return Groups.by_k_means(found.points, self.k, run.seed_for("k-means"))

    def fit_head(
        self, found: Representation, groups: Groups, seed: int, start: Start = ()
    ) -> list[Head]:
        codes, centroids = found.points, groups.centroids_in(found, 0)
        assigned = assign_leaving_none_empty(codes, centroids)
        # Among hundreds of values all distances are alike, and a Student-t score would say nothing.
        scatter = float((codes - centroids[assigned]).square().sum(1).mean())
        head = Head.of(centroids, kernel="softmax", temperature=max(TEMPERATURE * scatter, 0.1))
        head.calibrate_outliers(codes)
        return [head]
