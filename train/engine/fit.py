"""What a fit ends in: the model, and what it gives the samples that it was fitted on."""

import copy
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from ...core.model.fusion import Arrays
from ...core.model.labels import UNREADABLE, LabelMaker, Labels
from ...core.model.manifest import USUAL_OUTLIERS, Manifest
from ...core.model.training_record import Curves
from ...core.model.tree import Linkage, Tree
from ..clustering.tree_growing import grown, sample_linkage, top_of
from ..data.guidance import Guidance
from ..networks.head import Head
from ..networks.view_model import TrainedModel
from ..teaching.heads import Answered, classes_of, split_views, taught_heads
from .groups import Groups
from .quality import Quality, judge
from .representation import Representation
from .runner import Run
from .samples import Roster, Samples
from .settings import Settings
from .view_joining import join_views


@dataclass(repr=False)
class Fit:
    model: TrainedModel
    roster: Roster
    representation: Representation  # of the readable samples, after any refining
    groups: Groups  # that the heads were fitted to, before any renumbering
    checks: list[NDArray[Any]]  # a few prepared inputs of each view, to check an export on
    curves: Curves
    outputs: Arrays = field(init=False)  # of the readable samples
    clusters: NDArray[np.int64] = field(init=False)  # for every sample of the source
    quality: Quality = field(init=False)
    leaves: NDArray[np.int64] = field(init=False)  # of the readable samples, if there is a tree

    def __post_init__(self) -> None:
        self._apply_heads()

    @property
    def codes(self) -> list[Tensor]:
        return [view.codes for view in self.representation.views]

    def drawn_outputs(self) -> Arrays:
        """An unreadable sample has another's, for its error to blank."""
        places = np.cumsum(self.roster.is_readable) - 1
        return {name: one[places] for name, one in self.outputs.items()}

    def labels(self, manifest: Manifest) -> Labels:
        """Of the drawn samples, as the exported model gives them. No encoder runs."""
        return LabelMaker(manifest)(self.drawn_outputs(), self.roster.ids, self.roster.errors)

    def renumber(self, new_ids: list[int]) -> None:
        """Cluster i becomes `new_ids[i]`."""
        for view in self.model.views:
            view.head.renumber(torch.tensor(new_ids).to(view.head.centroid_cluster))
        self.model.names[:] = [self.model.names[old] for old in np.argsort(new_ids)]
        self._apply_heads()
        self.quality = self.quality.renumbered(np.argsort(new_ids).tolist())

    def take_heads(self, heads: list[Head], names: list[str]) -> None:
        for view, head in zip(self.model.views, heads, strict=True):
            view.head = copy.deepcopy(head).to(view.head.centroids.device)
        self.model.names = list(names)
        self._apply_heads()

    def grow_tree(self) -> None:
        embeddings, clusters = self.outputs["embedding"], self.outputs["cluster"]
        sizes, rows = [one.shape[1] for one in self.codes], self.representation.rows.cpu().numpy()
        if self.groups.linkage is None:
            tree = grown(embeddings, clusters, sizes)
        else:
            tree = top_of(
                self.groups.linkage.cpu().numpy(), embeddings[rows], clusters[rows], sizes
            )
        self._follow(tree, tree.leaves_of(embeddings, clusters))

    def linkage(self) -> Linkage | None:
        """Over the readable samples, or else the method's own, over those that it has grouped."""
        if self.groups.linkage is not None:
            return self.groups.linkage.cpu().numpy()
        tree = self.model.tree
        return sample_linkage(tree, self.leaves, self.outputs["embedding"]) if tree else None

    def _apply_heads(self) -> None:
        self.outputs = self.model.head_outputs(self.codes, self.roster.present)
        self.model.cluster_sizes = np.bincount(
            self.outputs["cluster"], minlength=self.outputs["scores"].shape[1]
        ).tolist()
        self.clusters = np.full(self.roster.total, UNREADABLE)
        self.clusters[np.array(self.roster.rows)[self.roster.is_readable]] = self.outputs["cluster"]
        if self.model.tree:
            self._follow(self.model.tree, self.leaves)

    def _follow(self, tree: Tree, leaves: NDArray[np.int64]) -> None:
        """The clusters as they are now become a cut of the tree."""
        embeddings, clusters = self.outputs["embedding"], self.outputs["cluster"]
        tree = tree.regrouped(leaves, clusters, len(self.model.cluster_sizes))
        self.leaves = tree.leaves_of(embeddings, clusters)
        self.model.tree = tree.counted(self.leaves)


def assemble(
    settings: Settings,
    samples: Samples,
    run: Run,
    found: Representation,
    groups: Groups,
    heads: list[Head],
) -> Fit:
    """The views become one model, which is named and judged."""
    guidance = samples.guidance
    recorded = settings.recorded_settings() | run.settled | guidance.counts
    for encoder in samples.frozen.values():
        recorded["encoder"] = encoder.config["name"]  # not a path of this machine
    views = join_views(samples.intake, found.views, heads, samples.data)
    model = TrainedModel(views, settings.method, recorded, run.seed, [], [])
    model.spreading = samples.links.spreading if samples.links else None
    fit = Fit(model, samples.roster, found, groups, samples.checks, run.curves)
    recorded[USUAL_OUTLIERS] = _outliers_among_new_samples(fit)
    if guidance.names and settings.obeys_examples:
        _obey(fit, guidance, groups.cluster.cpu().numpy()[run.guidance.examples[:, 0]])
    else:
        model.names = guidance.cluster_names(fit.outputs["cluster"], heads[0].n_clusters)
    if settings.has_tree:
        fit.grow_tree()
    fit.quality = judge(model, found.views, samples.data, fit.outputs["cluster"], guidance)
    return fit


def _outliers_among_new_samples(fit: Fit) -> float:
    """The share to expect. A centroid lies nearer to its few members than to others like them."""
    centroids = fit.model.views[0].head.centroid_cluster.bincount().cpu().numpy()
    members = (fit.model.cluster_sizes / centroids)[fit.outputs["cluster"]].clip(2)
    # Leaving one out gives a power of 1. The rest is for k-means' choice of the members.
    scores = fit.outputs["outlier_score"] * (members / (members - 1)) ** 1.5
    return round(float(np.mean(scores > 1)), 2)


def _obey(fit: Fit, guidance: Guidance, wanted: NDArray[np.int64]) -> None:
    """Each example gets its `wanted` cluster, which has its name."""
    (rows, named), names = guidance.examples.T, [""] * len(fit.model.cluster_sizes)
    for cluster, name in zip(wanted, named, strict=True):
        names[cluster] = guidance.names[name]
    heads = [copy.deepcopy(view.head).cpu() for view in fit.model.views]
    answered = Answered(rows, wanted, classes_of(names))
    if len(answered.unmet_by(fit.outputs)):
        targets, views = fit.outputs["scores"].copy(), split_views(fit.outputs["embedding"], heads)
        targets[rows] = np.eye(len(names))[wanted]
        heads = taught_heads(heads, views, targets, answered)
    fit.take_heads(heads, names)
