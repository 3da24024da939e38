"""Heads that give a pile the clusters that were learned, and each answered sample its answer."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from ...core.model.fusion import Arrays, fuse, views_in
from ...core.model.manifest import groups_of
from ..clustering.centroids import renumbered
from ..clustering.graph import Codes
from ..clustering.linear import Axes
from ..clustering.neighbours import BLOCK_VALUES
from ..clustering.threads import one_thread
from ..networks.head import Head, squared_distances
from ..networks.taught_head import TaughtHead
from ..networks.view_model import as_arrays
from .regression import fit_softmax
from .space import Rows

FREEDOM, STEPS, ANSWER_WEIGHT, FIT_ON = 300.0, 50, 3.0, 20_000
FEWEST_TO_A_CENTROID = 5
SAFE_LEAD = 1.3  # an answer's score over any other's, so that rounding cannot swap them
SAME_PLACE = 1e-6  # of the sketches' spread


class Answered(NamedTuple):
    rows: Rows
    clusters: Rows
    classes: Rows  # of each of the model's clusters. Those of one class are as good as each other.

    def unmet_by(self, outputs: Arrays) -> Rows:
        """Places in `rows`."""
        scores = outputs["scores"][self.rows]
        is_own = self.classes == self.classes[self.clusters, None]
        return np.flatnonzero((scores * is_own).max(1) < SAFE_LEAD * (scores * ~is_own).max(1))


def classes_of(names: list[str]) -> Rows:
    """Clusters that share a name are one class, and unnamed ones are not."""
    return renumbered(np.array(groups_of(names)))


def split_views(embeddings: Codes, heads: list[Head]) -> list[Codes]:
    return views_in(embeddings, [head.centroids.shape[1] for head in heads])


def outputs_by(heads: list[Head], views: list[Codes]) -> Arrays:
    """A view's code is NaN where a sample lacks it."""
    present = np.stack([~np.isnan(codes[:, 0]) for codes in views], 1)
    each = [
        as_arrays(list(map(head, torch.from_numpy(codes[has]).split(2048))))
        for head, codes, has in zip(heads, views, present.T, strict=True)
    ]
    return fuse(each, present)


@one_thread("blas")
def taught_heads(
    old: list[Head], views: list[Codes], targets: Codes, answered: Answered
) -> list[Head]:
    """`targets` are (N, K) probabilities. Each view learns them alone."""
    heads = [_imitating(*one, targets, answered) for one in zip(old, views, strict=True)]
    unmet = answered.unmet_by(outputs_by(list(heads), views))
    for head, codes in zip(heads, views, strict=True):
        _pin(head, codes, answered, unmet, is_alone=len(views) == 1)
    return list(heads)


def _imitating(old: Head, codes: Codes, targets: Codes, answered: Answered) -> TaughtHead:
    weights, has = np.ones(len(codes), np.float32), ~np.isnan(codes[:, 0])
    weights[answered.rows] = ANSWER_WEIGHT
    order = np.argsort(np.random.default_rng(0).random(len(codes)) / weights**2)
    rows = order[has[order]][:FIT_ON]
    own, clusters = torch.from_numpy(codes[rows]), torch.from_numpy(targets[rows].argmax(1))
    centroids = _with_new_kinds(old, own, clusters, torch.from_numpy(weights[rows] > 1))
    distances = squared_distances(own, centroids)
    spread = float(old.outlier_distance) ** 2 / 2
    head = TaughtHead(*centroids.shape, targets.shape[1], spread)  # type: ignore[call-arg]
    head.centroids.copy_(centroids)
    head.outlier_distance.copy_(old.outlier_distance)
    head.centroid_cluster.zero_()
    if not len(rows):  # the pile lacks this view, which then has no say
        return head

    nearness = head.features(own, distances)[:, own.shape[1] :].numpy()
    axes = Axes(codes[rows])
    scales = axes.spreads / np.linalg.norm(axes.spreads)
    features = np.hstack([axes.whitened(codes[rows]) * scales, nearness, nearness[:, :1] * 0 + 0.5])
    slopes = fit_softmax(features, weights[rows, None] * targets[rows], FREEDOM, STEPS)
    of_code = (axes.whitening * scales) @ slopes[: len(scales)]
    head.weight.copy_(torch.from_numpy(np.r_[of_code, slopes[len(scales) : -1]]))
    head.offset.copy_(torch.from_numpy(0.5 * slopes[-1] - axes.mean @ of_code))
    head.centroid_cluster.copy_(head(centroids).cluster)
    return head


def _with_new_kinds(old: Head, codes: Tensor, clusters: Tensor, is_answered: Tensor) -> Tensor:
    """Outliers that a person has given a class stop being strange, and so do their like."""
    is_strange = old(codes).outlier_score > 1
    kinds = (
        codes[is_strange & (clusters == one)] for one in clusters[is_strange & is_answered].unique()
    )
    means = [one.mean(0, keepdim=True) for one in kinds if len(one) >= FEWEST_TO_A_CENTROID]
    return torch.cat([old.centroids, *means])


def _pin(head: TaughtHead, codes: Codes, answered: Answered, unmet: Rows, is_alone: bool) -> None:
    """Each ball reaches half-way to the nearest sample that does not have the same answer."""
    has = ~np.isnan(codes[:, 0])
    unmet = unmet[has[answered.rows[unmet]]]
    if not len(unmet):
        return
    classes = torch.full((len(codes),), -1)
    classes[answered.rows] = torch.from_numpy(answered.classes[answered.clusters])
    sketches, rows = torch.from_numpy(codes) @ head.sketch, torch.from_numpy(answered.rows[unmet])
    is_there = torch.from_numpy(has)
    others, theirs, reaches = sketches[is_there].double(), classes[is_there], []
    spread = float(others.var(0, correction=0).sum())
    for part in rows.split(max(1, BLOCK_VALUES // len(others))):
        distances = squared_distances(sketches[part].double(), others)
        is_free = theirs == classes[part, None]
        if is_alone:  # then what the encoder cannot tell from the sample shares its answer
            is_free |= (theirs < 0) & (distances < SAME_PLACE**2 * spread)
        reaches.append(distances.masked_fill(is_free, spread).amin(1).float() / 4)
    reach = torch.cat(reaches)
    kept = reach > SAME_PLACE**2 * spread / 4
    head.pins = torch.cat([head.pins, sketches[rows[kept]]])
    head.pin_cluster = torch.cat(
        [head.pin_cluster, torch.from_numpy(answered.clusters[unmet])[kept]]
    )
    head.pin_reach = torch.cat([head.pin_reach, reach[kept]])
