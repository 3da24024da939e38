"""What the methods share whose networks cannot label one sample alone.

Each finds its clusters as published, in `partition`. Heads are then fitted to those, on codes that
a new sample has too.
"""

from dataclasses import dataclass, replace
from typing import ClassVar

import torch
from torch import Tensor

from ...core.errors import TrainingError
from ..clustering.head_fitting import HeadRules, finish_head, place_centroids, sharpen
from ..engine.estimator import Start
from ..engine.groups import Groups
from ..engine.representation import Representation
from ..engine.runner import Run
from ..methods.fine_tuning import FineTuningMethod
from ..networks.head import Head

# The temperature and the tether are for codes with a total variance of 1.
RULES = HeadRules(
    most_centroids=8, images_a_centroid=10, fewest_to_a_centroid=3, temperature=0.1, caution=0.9
)
TETHER = 0.02


@dataclass(repr=False, eq=False, kw_only=True)
class RefittedMethod(FineTuningMethod):
    saves_steps: ClassVar[bool] = False  # `partition` trains, and has checkpoints instead

    def groups_of(self, clusters: Tensor) -> Groups:
        if (count := len(clusters.unique())) < self.k:
            raise TrainingError(
                f"{self.method} has left only {count} of the {self.k} clusters with members. "
                "Ask for fewer clusters, or try another --seed."
            )
        return Groups(clusters)

    def refine(self, run: Run, found: Representation, groups: Groups) -> Representation:
        found = found.encoded_again(run.everything)
        heads = self.fit_head(found, groups, run.seed)
        codes = (view.codes[found.members(at)[1]] for at, view in enumerate(found.views))
        scores = torch.stack([head(own).scores for head, own in zip(heads, codes, strict=True)])
        kept = float((scores.mean(0).argmax(1) == groups.cluster).float().mean())
        run.remark(f"The model gives {kept:.1%} of the samples the cluster that {self.method} did.")
        return found.with_heads(heads)

    def fit_head(
        self, found: Representation, groups: Groups, seed: int, start: Start = ()
    ) -> list[Head]:
        if heads := [head for head in start if head]:
            return heads
        for index, view in enumerate(found.views):
            codes = view.codes[found.members(index)[1]]
            spread = float(codes.var(0).sum()) or 1.0
            rules = replace(RULES, temperature=RULES.temperature * spread)
            heads.append(head := place_centroids(codes, groups.cluster, groups.count, seed, rules))
            sharpen(head, codes, groups.cluster, TETHER / spread)
            agreement = float((head(codes).cluster == groups.cluster).float().mean())
            finish_head(head, codes, groups.cluster, agreement, rules)
        return heads
