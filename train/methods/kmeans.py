"""k-means on the pixels or the scaled features themselves."""

from dataclasses import dataclass
from typing import ClassVar

from ..clustering.centroids import assign_leaving_none_empty, k_means
from ..engine.estimator import Clusterer
from ..engine.fitted import Fitted
from ..engine.runner import Run
from ..networks.flat_encoder import FlatEncoder
from ..networks.head import Head

TEMPERATURE = 0.2  # of the mean squared distance to the nearest centroid


@dataclass(repr=False, eq=False, kw_only=True)
class KMeans(Clusterer):
    method: ClassVar[str] = "kmeans"

    def _train(self, run: Run) -> list[Fitted]:
        encoder = FlatEncoder()
        codes = encoder.encode(run.data)
        centroids = k_means(codes, self._k, run.seed_for("k-means"))
        assigned = assign_leaving_none_empty(codes, centroids)
        # Among hundreds of values all distances are alike, and a Student-t score would say nothing.
        scatter = float((codes - centroids[assigned]).square().sum(1).mean())
        head = Head.of(centroids, kernel="softmax", temperature=max(TEMPERATURE * scatter, 0.1))
        head.calibrate_outliers(codes)
        return [Fitted(encoder, head, codes)]
