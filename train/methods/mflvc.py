"""Multi-level Feature Learning for contrastive multi-View Clustering (Xu et al., 2022)."""

import math
from dataclasses import dataclass
from itertools import combinations
from typing import ClassVar

import torch
from pydantic import NonNegativeInt, PositiveFloat, PositiveInt
from torch import Tensor, nn
from torch.nn import functional

from ..clustering.centroids import k_means, nearest
from ..data.training_set import Batch
from ..engine.groups import Groups
from ..engine.representation import Representation
from ..engine.runner import Run
from ..networks.head import Head
from ..networks.losses import info_nce
from .multi_view import MultiViewMethod
from .multi_view_rounds import columns_to_unit_range, matching

FEATURE_SIZE = 128
FEATURE_TEMPERATURE, LABEL_TEMPERATURE = 0.5, 1.0


@dataclass(repr=False, eq=False, kw_only=True)
class MFLVC(MultiViewMethod):
    """On each view's codes sit two layers that all views share: features, and label scores."""

    method: ClassVar[str] = "mflvc"

    code_size: PositiveInt = 512
    pretrain_epochs: PositiveInt = 10
    pretrain_learning_rate: PositiveFloat = 3e-4
    epochs: NonNegativeInt = 30
    learning_rate: PositiveFloat = 3e-4
    matching_epochs: NonNegativeInt = 3

    def partition(self, run: Run, found: Representation) -> Groups:
        """All in one group: the label layer finds the clusters while it trains."""
        return Groups(torch.zeros_like(found.rows))

    def refine(self, run: Run, found: Representation, groups: Groups) -> Representation:
        networks = found.autoencoders
        both = run.build(
            lambda: nn.ModuleList(
                nn.Linear(self.code_size, size) for size in (FEATURE_SIZE, self.k)
            )
        )
        to_features, to_logits = both

        def contrast(batch: Batch) -> Tensor:
            inputs = [self._augmented(run, one) for one in batch.views]
            with run.autocast():
                outputs = [one.codes_and_errors(x) for one, x in zip(networks, inputs, strict=True)]
            features = [functional.normalize(to_features(codes)) for codes, _ in outputs]
            scores = [to_logits(codes).softmax(1) for codes, _ in outputs]
            losses = [rebuilding.mean() for _, rebuilding in outputs]
            losses += [info_nce(*pair, FEATURE_TEMPERATURE) for pair in combinations(features, 2)]
            losses += [label_loss(*pair) for pair in combinations(scores, 2)]
            return torch.stack(losses).sum()

        run.train(self._stage([*networks, both], contrast))

        encoders, labels = [network.encoder for network in networks], []
        with torch.no_grad():  # each view's k-means of its features, numbered as its scores are
            for view, encoder in enumerate(encoders):
                codes = encoder.encode(run.data, view)
                features = columns_to_unit_range(functional.normalize(to_features(codes)))
                clusters = nearest(features, k_means(features, self.k, run.seed_for("k-means")))
                order = matching(functional.one_hot(clusters, self.k), to_logits(codes))
                labels.append(order.argsort()[clusters])

        def match(batch: Batch) -> Tensor:
            losses = [
                functional.cross_entropy(to_logits(encoder(inputs)), own[batch.rows])
                for encoder, inputs, own in zip(encoders, batch.views, labels, strict=True)
            ]
            return torch.stack(losses).sum()

        stage = self._stage([*encoders, to_logits], match)
        stage.name, stage.epochs = "matching", self.matching_epochs
        run.train(stage)
        refined, (weight, bias) = found.encoded_again(run.everything), to_logits.parameters()
        return refined.with_heads([Head.of_layer(weight, bias, one.codes) for one in refined.views])

    def later_epochs(self, run: Run) -> float:
        return (self.epochs + self.matching_epochs / 2) * len(run.data.views)


def label_loss(first: Tensor, second: Tensor) -> Tensor:
    """Each cluster's column of scores must pick out its partner, and no cluster may take all."""
    columns = functional.normalize(first.T), functional.normalize(second.T)
    shares = torch.stack([first.mean(0), second.mean(0)]).clamp(min=1e-12)
    unevenness = (math.log(first.shape[1]) + (shares * shares.log()).sum(1)).sum()
    return info_nce(*columns, LABEL_TEMPERATURE) + unevenness
