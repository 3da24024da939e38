"""What a fit ends in: the model, and what it gives the samples that it was fitted on."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from ...core.model.fusion import Arrays
from ...core.model.labels import UNREADABLE, LabelMaker, Labels
from ...core.model.manifest import Manifest
from ...core.model.training_record import Curves
from ..networks.head import Head
from ..networks.view_model import TrainedModel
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
            owners = view.head.centroid_cluster
            owners.copy_(torch.tensor(new_ids).to(owners)[owners])
        self.model.names[:] = [self.model.names[old] for old in np.argsort(new_ids)]
        self._apply_heads()
        self.quality = self.quality.renumbered(np.argsort(new_ids).tolist())

    def _apply_heads(self) -> None:
        self.outputs = self.model.head_outputs(self.codes, self.roster.present)
        self.model.cluster_sizes = np.bincount(self.outputs["cluster"]).tolist()
        self.clusters = np.full(self.roster.total, UNREADABLE)
        self.clusters[np.array(self.roster.rows)[self.roster.is_readable]] = self.outputs["cluster"]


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
    recorded = settings.recorded_settings() | guidance.counts
    for encoder in samples.frozen.values():
        recorded["encoder"] = encoder.config["name"]  # not a path of this machine
    views = join_views(samples.intake, found.views, heads, samples.data)
    model = TrainedModel(views, settings.method, recorded, run.seed, [], [])
    fit = Fit(model, samples.roster, found, groups, samples.checks, run.curves)
    clusters = fit.outputs["cluster"]
    model.names = guidance.cluster_names(clusters, heads[0].n_clusters)
    fit.quality = judge(model, found.views, samples.data, clusters, guidance)
    return fit
