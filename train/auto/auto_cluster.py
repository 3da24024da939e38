"""The default method: DCSPC's model, started from groups found in a neighbour graph."""

from dataclasses import dataclass
from functools import partial
from typing import Annotated, ClassVar

import numpy as np
import torch
from pydantic import Field, NonNegativeInt, PositiveInt
from torch import Tensor
from torch.nn import functional

from ..clustering.head_fitting import finish_head, neighbours_agreement, place_centroids
from ..clustering.neighbours import nearest_neighbours
from ..data.guidance import Examples
from ..data.training_set import TrainingSet
from ..engine.estimator import Views
from ..engine.fitted import Fitted
from ..engine.runner import Run
from ..networks.compact_encoder import compact_encoder_for
from ..networks.unit_encoder import UnitEncoder
from .contrastive import train_on_neighbours
from .frozen_views import FrozenViews
from .grouping import estimate_k, group
from .guided_grouping import group_from_examples
from .joint_descriptors import completed, side_by_side, useful_views
from .refining import refine


@dataclass(repr=False, eq=False, kw_only=True)
class AutoCluster(FrozenViews):
    """Chooses each view's encoder from its data, and estimates k if none is given."""

    method: ClassVar[str] = "auto"
    views: ClassVar[Views] = "any"
    finds_k: ClassVar[bool] = True

    examples: Examples | None = None
    pretrain_epochs: PositiveInt = 16  # here an epoch is 25 batches, whatever the set's size
    epochs: NonNegativeInt = 12
    batch_size: Annotated[int, Field(ge=4)] = 256

    def _train(self, run: Run) -> list[Fitted]:
        everything, views = run.data, range(len(run.data.views))
        frozen = self._centred_encoders(everything, run.distinct)
        looks = [self._looks(everything, view, frozen) for view in views]  # 1. describe
        useful = useful_views(looks, everything.present, run.distinct, run.progress)
        # Copies would be each other's only neighbours.
        rows = run.keep_distinct(everything.present[:, useful].any(1))
        whole = completed([looks[view][rows] for view in useful], run.data.present[:, useful])

        scratch = {
            view: run.build(partial(compact_encoder_for, everything, view))
            for view in views
            if view not in frozen
        }
        trained = {view: encoder for view, encoder in scratch.items() if view in useful}
        points, learned, codes = self._learn_codes(
            run, trained, dict(zip(useful, whole, strict=True))
        )  # 2.
        groups, sureness = self._group(run, points, learned)  # 3.

        def fit_view(view: int) -> Fitted:
            has = run.data.present[:, view]
            own_rows, own_groups, all_rows = rows[has], groups[has], everything.rows_with(view)
            final = looks[view]
            if view in scratch and view not in trained:
                final = everything.spread_out(scratch[view].encode(everything, view), view)
            start = codes[view] if view in trained else final[own_rows]
            head = place_centroids(start, own_groups, int(groups.max()) + 1, run.seed)  # 4.
            if view in trained:  # 5.
                refine(
                    run, view, trained[view], head, groups, sureness, self.epochs, self.batch_size
                )
            if view in scratch:
                scratch[view].learn_usual_look(run.data, view)
                final = everything.spread_out(scratch[view].encode(everything, view), view)
            agreement = float(sureness.mean())
            if len(views) > 1:  # a view is trusted as far as its own neighbours agree
                agreement = neighbours_agreement(looks[view][own_rows], own_groups)
            finish_head(head, final[own_rows], own_groups, agreement)
            encoder = scratch[view] if view in scratch else frozen[view]
            return Fitted(encoder, head, final[all_rows], looks[view][all_rows])

        return [fit_view(view) for view in views]

    def _learn_codes(
        self, run: Run, encoders: dict[int, UnitEncoder], looks: dict[int, Tensor]
    ) -> tuple[Tensor, Tensor, dict[int, Tensor]]:
        """What the graph is built on, the part of it that encoders give, and each view's codes."""
        data, joined = run.data, side_by_side(list(looks.values()))
        if not encoders:
            return joined, joined, {}
        # In a small set, the farther neighbours are soon of another kind.
        reach = int(np.clip(round(np.log2(len(data) / 300)), 2, 8))
        partners = torch.from_numpy(nearest_neighbours(joined.cpu().numpy(), reach)).to(data.device)
        train_on_neighbours(
            run, encoders, partners, self.pretrain_epochs, self.batch_size, self.epochs
        )
        codes = {view: encoder.encode(data, view) for view, encoder in encoders.items()}
        # Features describe a sample already. Codes learned from them only splinter the graph.
        pictured = {view: one for view, one in codes.items() if data.is_images(view)}
        if not pictured:
            return joined, joined, codes
        others = [one for view, one in looks.items() if view not in pictured]
        learned = side_by_side([_joint_codes(pictured, data, joined), *others])
        # The network has seen a small set many times over, so it counts for more there.
        weight = float(np.clip(len(data) / 3000, 0.5, 2.5))
        return torch.cat([weight * joined, learned], 1), learned, codes

    def _group(self, run: Run, codes: Tensor, learned: Tensor) -> tuple[Tensor, Tensor]:
        """Each sample's group, and the share of its neighbourhood that is in that group too."""
        k, points, guidance = self.n_clusters, codes.cpu().numpy(), run.guidance
        if k is None:
            least = len(guidance.names)
            estimates = dict.fromkeys(max(one, least) for one in estimate_k(points, run.seed)[:4])
            k, *others = self.k_candidates_ = list(estimates)
            runners_up = f" Runners-up: {', '.join(map(str, others))}." if others else ""
            run.progress.say(f"Estimated k = {k}.{runners_up} Give -k to choose another.")
        groups, graph = group(points, learned.cpu().numpy(), k, run.seed)
        self._check_count(int(groups.max()) + 1, "images that the encoder can tell apart")
        if guidance.names:
            groups = group_from_examples(points, graph, groups, guidance.examples)
        sureness = graph.sureness(groups)
        sureness[guidance.examples[:, 0]] = 1
        return torch.from_numpy(groups).to(codes.device), torch.from_numpy(sureness).to(codes)


def _joint_codes(codes: dict[int, Tensor], data: TrainingSet, joined: Tensor) -> Tensor:
    """The mean direction of each sample's views, or else that of its neighbours."""
    each = [data.spread_out(own, view) for view, own in codes.items()]
    joint = each[0] if len(each) == 1 else functional.normalize(torch.stack(each).sum(0))
    has = data.present[:, list(codes)].any(1)
    return completed([joint, joined], torch.stack([has, torch.ones_like(has)], 1))[0]
