"""Deep Density-based Clustering (Ren et al., 2020)."""

from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np
import torch
from pydantic import PositiveFloat
from sklearn.manifold import TSNE
from threadpoolctl import threadpool_limits

from ...core.errors import TrainingError
from ..clustering.density_peaks import density_peaks
from ..clustering.head_fitting import HeadRules, finish_head, neighbours_agreement, place_centroids
from ..engine.estimator import Start
from ..engine.groups import Groups
from ..engine.representation import Representation
from ..engine.runner import Run, seed_for
from ..networks.head import Head
from .pretraining import AutoencoderMethod

MOST_MAPPED = 20_000  # the density of each point takes all the others
HEAD = HeadRules(
    most_centroids=40,  # t-SNE cannot place a new code, so centroids stand in for the map
    images_a_centroid=20,
    fewest_to_a_centroid=12,
    temperature=0.2,
    caution=0.9,
)


@dataclass(repr=False, eq=False, kw_only=True)
class DDC(AutoencoderMethod):
    """Finds the clusters, and their number, as peaks of density in a t-SNE map of the codes."""

    method: ClassVar[str] = "ddc"
    finds_k: ClassVar[bool] = True

    convolution: bool = True
    ratio: PositiveFloat = 0.1  # of the map's mean distance, within which points are neighbours

    def represent(self, run: Run) -> Representation:
        found, random = super().represent(run), np.random.default_rng(run.seed_for("map"))
        drawn = np.sort(random.permutation(run.distinct.cpu().numpy())[:MOST_MAPPED])
        rows = torch.from_numpy(drawn).to(found.rows)
        return replace(found, rows=rows, points=found.points[rows])

    def partition(self, run: Run, found: Representation) -> Groups:
        points, seed = found.points.cpu().numpy(), run.seed_for("map")
        run.progress.say(f"Mapping {len(points):,} codes with t-SNE.")
        perplexity, start = (
            min(30, (len(points) - 1) / 3),
            "pca" if self.code_size > 1 else "random",
        )
        with threadpool_limits(1, "openmp"):  # as for k-means, threads would unseat the seed
            flat = TSNE(perplexity=perplexity, init=start, random_state=seed).fit_transform(points)
        peaks = density_peaks(flat.astype(np.float64), self.ratio, self.n_clusters)
        if not peaks.any():
            raise TrainingError("The map shows one cluster only. Give -k, or a smaller ratio.")
        if self.n_clusters is None:
            run.remark(f"Found k = {peaks.max() + 1}. Give -k to choose another.")
        cluster = torch.from_numpy(peaks).to(found.rows)
        return Groups(cluster, agreement=[neighbours_agreement(found.points, cluster)])

    def fit_head(
        self, found: Representation, groups: Groups, seed: int, start: Start = ()
    ) -> list[Head]:
        head = place_centroids(
            found.points, groups.cluster, groups.count, seed_for(seed, "map"), HEAD
        )
        finish_head(head, found.points, groups.cluster, groups.agreement[0], HEAD)
        return [head]
