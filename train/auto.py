"""The default method: DCSPC's model, started from groups found in a neighbour graph."""

from dataclasses import dataclass
from functools import partial
from typing import Annotated, ClassVar

import numpy as np
import torch
from pydantic import Field, NonNegativeInt, PositiveInt
from torch import Tensor
from torch.nn import functional

from .compact_encoder import compact_encoder_for
from .contrastive import train_on_neighbours
from .data import TrainingSet
from .descriptor import describe_view
from .estimator import Views
from .fitted import Fitted
from .frozen_views import FrozenViews
from .graph import Graph
from .grouping import estimate_k, group
from .guidance import Examples
from .guided_grouping import group_from_examples
from .joint_looks import completed, side_by_side, useful_views
from .neighbours import nearest_neighbours
from .refining import finish_head, place_centroids, refine
from .runner import Run
from .unit_encoder import UnitEncoder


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
        everything, distinct = run.data, run.distinct
        run.drop_copies()  # they would be each other's only neighbours
        data, views = run.data, range(len(run.data.views))
        frozen = self._centred_encoders(data)
        all_looks = [
            frozen[view].centred(everything.values(view))
            if view in frozen
            else describe_view(everything, view)
            for view in views
        ]
        looks = [everything.spread_out(all_looks[view], view)[distinct] for view in views]
        useful = useful_views(looks, data.present)
        whole = dict(
            zip(useful, completed([looks[v] for v in useful], data.present[:, useful]), strict=True)
        )
        encoders = {
            view: run.build(partial(compact_encoder_for, data, view))
            for view in views
            if view not in frozen
        }
        trained = {view: encoder for view, encoder in encoders.items() if view in useful}
        points, learned, codes = self._learn_codes(run, trained, whole)
        groups, sureness = self._group(run, points, learned)

        fitted, k = [], int(groups.max()) + 1
        for view in views:
            has = data.present[:, view]
            own, own_groups = looks[view][has], groups[has]
            agreement = float(sureness.mean())
            if len(views) > 1:  # a view is trusted as far as its own neighbours agree
                agreement = float(
                    Graph(own.cpu().numpy(), 10).sureness(own_groups.cpu().numpy()).mean()
                )
            if view in frozen:
                head = place_centroids(own, own_groups, k, run.seed)
                finish_head(head, own, own_groups, agreement)
                fitted.append(Fitted(frozen[view], head, all_looks[view], all_looks[view]))
                continue
            encoder = encoders[view]
            head = place_centroids(
                codes[view] if view in codes else encoder.encode(data, view),
                own_groups,
                k,
                run.seed,
            )
            if view in trained:
                refine(run, view, encoder, head, groups, sureness, self.epochs, self.batch_size)
            encoder.learn_usual_look(data, view)
            final = encoder.encode(everything, view)
            finish_head(
                head, everything.spread_out(final, view)[distinct][has], own_groups, agreement
            )
            fitted.append(Fitted(encoder, head, final, all_looks[view]))
        return fitted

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
