"""Deep Density-based Clustering (Ren et al., 2020)."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np
import torch
from pydantic import PositiveFloat
from sklearn.manifold import TSNE
from threadpoolctl import threadpool_limits

from ...core.errors import TrainingError
from ..clustering.density_peaks import density_peaks
from ..clustering.head_fitting import finish_head, neighbours_agreement, place_centroids
from ..engine.fitted import Fitted
from ..engine.runner import Run
from .pretraining import AutoencoderMethod

MOST_MAPPED = 20_000  # the density of each point takes all the others
MOST_CENTROIDS = 40  # a cluster; t-SNE cannot place a new code, so centroids stand in for the map


@dataclass(repr=False, eq=False, kw_only=True)
class DDC(AutoencoderMethod):
    """Finds the clusters, and their number, as peaks of density in a t-SNE map of the codes."""

    method: ClassVar[str] = "ddc"
    finds_k: ClassVar[bool] = True

    convolution: bool = True
    ratio: PositiveFloat = 0.1  # of the map's mean distance, within which points are neighbours

    def _train(self, run: Run) -> list[Fitted]:
        encoder = self._pretrain(run).encoder
        all_codes, seed = encoder.encode(run.data), run.seed_for("map")
        distinct = run.distinct.cpu().numpy()
        codes = all_codes[np.sort(np.random.default_rng(seed).permutation(distinct)[:MOST_MAPPED])]
        points = codes.cpu().numpy()
        run.progress.say(f"Mapping {len(points):,} codes with t-SNE.")
        perplexity, start = (
            min(30, (len(points) - 1) / 3),
            "pca" if self.code_size > 1 else "random",
        )
        with threadpool_limits(1, "openmp"):  # as for k-means, threads would unseat the seed
            flat = TSNE(perplexity=perplexity, init=start, random_state=seed).fit_transform(points)
        found = density_peaks(flat.astype(np.float64), self.ratio, self.n_clusters)
        if not found.any():
            raise TrainingError("The map shows one cluster only. Give -k, or a smaller ratio.")
        if self.n_clusters is None:
            run.progress.say(f"Found k = {found.max() + 1}. Give -k to choose another.")
        groups = torch.from_numpy(found).to(codes.device)
        head = place_centroids(codes, groups, int(found.max()) + 1, seed, MOST_CENTROIDS)
        finish_head(head, codes, groups, neighbours_agreement(codes, groups))
        return [Fitted(encoder, head, all_codes)]
