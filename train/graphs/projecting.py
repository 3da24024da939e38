"""The scaling and the principal axes of the nodes' features."""

import numpy as np
import torch
from sklearn.utils.extmath import randomized_svd

from ...core.inputs.spreading import Projection
from ...core.inputs.vectors import VectorPreparation, Vectors
from ...core.sources.source import Source
from ..clustering.centroids import SAMPLE, some_of
from ..data.scaling import FeatureScaling

MOST_VALUES = 2**25  # of the sample
ZEROS_AMONG_COUNTS = 0.7


def sample_of(nodes: Source, how: VectorPreparation) -> Vectors:
    count = min(SAMPLE, max(256, MOST_VALUES // how.size))
    return nodes.subset(some_of(len(nodes), count).tolist()).prepared_sample(how, count)


def scaling_of(sample: Vectors) -> Projection:
    """Mostly zeros are counts, which get tf-idf. Others are scaled as any vectors. No axes yet."""
    size = sample.shape[1]
    axes = np.zeros((size, 0), np.float32), np.zeros(0, np.float32)
    if sample.min() >= 0 and np.mean(sample == 0) > ZEROS_AMONG_COUNTS:
        rarity = 1 + np.log((1 + len(sample)) / (1 + np.count_nonzero(sample, 0)), dtype="f4")
        return Projection(np.zeros(size, np.float32), rarity, True, *axes)
    (learned := FeatureScaling(size)).learn(torch.from_numpy(sample))
    return Projection(learned.centre.numpy(), learned.factor.numpy(), False, *axes)


def main_axes(rows: Vectors, count: int, seed: int, whitening: float = 0) -> Vectors:
    """(D, count) at most. With a `whitening` of 1, the rows would vary alike along all."""
    _, lengths, axes = randomized_svd(
        rows - rows.mean(0), min(count, *rows.shape), random_state=seed
    )
    shares = (lengths / max(lengths[0], 1e-30)).clip(1e-3)
    scaled: Vectors = (axes.T * shares**-whitening).astype(np.float32)
    return scaled
