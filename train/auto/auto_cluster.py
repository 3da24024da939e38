"""The default method: DCSPC's model, started from groups found in a neighbour graph."""

import json
from dataclasses import dataclass, field, replace
from itertools import zip_longest
from typing import Annotated, Any, ClassVar

import numpy as np
import torch
from pydantic import Field, InstanceOf, NonNegativeInt, PositiveInt

from ..clustering.graph import Codes
from ..clustering.head_fitting import finish_head, neighbours_agreement, place_centroids, sharpen
from ..clustering.near_copies import within_clusters
from ..clustering.threads import one_thread
from ..data.guidance import Examples
from ..data.inspection import Seen
from ..engine.context import Context
from ..engine.estimator import Clusterer, Start
from ..engine.groups import Groups
from ..engine.representation import Representation
from ..engine.runner import Run
from ..engine.samples import ViewPlan
from ..engine.settings import EdgeUse, Views
from ..engine.tensor_files import as_json
from ..networks.head import Head
from ..networks.unit_encoder import UnitEncoder
from ..teaching.examples import groups_by_examples
from .encoder_choice import plan_views
from .estimating import estimate_k
from .grouping import group
from .nodes import group_counts, represent_nodes
from .recipe import Recipe, Schedule
from .refining import train_towards
from .rejoining import rejoined
from .representing import represent_views

K_ADVICE = "It errs towards too many: give several clusters one name, or choose with -k."


@dataclass(repr=False, eq=False, kw_only=True)
class AutoCluster(Clusterer):
    """Chooses each view's encoder from its data, and estimates k if none is given."""

    method: ClassVar[str] = "auto"
    views: ClassVar[Views] = "any"
    edges: ClassVar[EdgeUse] = "if given"
    has_tree: ClassVar[bool] = True
    finds_k: ClassVar[bool] = True
    obeys_examples: ClassVar[bool] = True

    encoder: str | None = None  # "cae", a Hugging Face name or a folder
    examples: Examples | None = None
    pretrain_epochs: PositiveInt = 16  # here an epoch is 25 batches, whatever the set's size
    epochs: NonNegativeInt = 12
    batch_size: Annotated[int, Field(ge=4)] = 256
    recipe: InstanceOf[Recipe] = field(default=Recipe())

    def recorded_settings(self) -> dict[str, Any]:
        settings = super().recorded_settings()
        changes = settings.pop("recipe").changes()
        return settings | ({"recipe": json.loads(as_json(changes))} if changes else {})

    def plan(self, seen: dict[str, Seen], context: Context) -> dict[str, ViewPlan]:
        return plan_views(seen, self.encoder, self.size, self.crop, self.recipe, context)

    def represent(self, run: Run) -> Representation:
        if run.links:
            return represent_nodes(run)
        schedule = Schedule(self.pretrain_epochs, self.batch_size, later_epochs=self.epochs)
        return represent_views(run, schedule, self.recipe)

    @one_thread("blas")
    def partition(self, run: Run, found: Representation) -> Groups:
        points, guidance = found.points.cpu().numpy(), run.guidance
        assert found.near_copies is not None
        firsts = found.near_copies.cpu().numpy().copy()
        firsts[guidance.examples[:, 0]] = guidance.examples[:, 0]
        candidates = [] if self.n_clusters else self._estimates(points[np.unique(firsts)], run)
        k = candidates[0] if candidates else self.k
        kept, place = np.unique(within_clusters(firsts, k), return_inverse=True)
        points = points[kept]
        if not run.links:
            clusters, graph = group(points, k, run.seed, self.recipe, *_parts_of(points, found))
        elif run.links.spreading.projection.are_counts:
            clusters, graph = group_counts(points, k, run.seed)
        else:
            clusters, graph = group(points, k, run.seed, self.recipe)
        self.check_count(int(clusters.max()) + 1, "images that the encoder can tell apart")
        if len(found.views) == 1 and run.frozen:
            features = run.data.views[0].cpu().numpy()[kept]
            clusters = rejoined(clusters, features, graph, run.seed, self.recipe)
        if guidance.names:
            rows, wanted = place[guidance.examples[:, 0]], guidance.wanted_groups(clusters[place])
            clusters = groups_by_examples(points, clusters, rows, wanted)
        sureness = torch.from_numpy(graph.sureness(clusters)[place]).to(found.points)
        sureness[guidance.examples[:, 0]] = 1
        cluster = torch.from_numpy(clusters[place]).to(found.points.device)
        agreement = _each_views_agreement(found, cluster) or [float(sureness.mean())]
        return Groups(cluster, None, sureness, agreement, candidates)

    def refine(self, run: Run, found: Representation, groups: Groups) -> Representation:
        views, schedule = list(found.views), Schedule(self.epochs, self.batch_size)
        for index, view in enumerate(views):
            if isinstance(encoder := view.network, UnitEncoder):
                head = self._centroids_for(found, index, groups, run.seed)
                if index in found.useful:
                    train_towards(head, run, index, encoder, groups, schedule, self.recipe)
                encoder.learn_usual_look(run.data, index, self.recipe.strangeness)
                views[index] = replace(view, codes=encoder.encode(run.everything, index), head=head)
        return replace(found, views=views)

    def fit_head(
        self, found: Representation, groups: Groups, seed: int, start: Start = ()
    ) -> list[Head]:
        heads = []
        for index, (view, head) in enumerate(zip_longest(found.views, start)):
            has, places = found.members(index)
            codes, clusters = view.codes[places], groups.cluster[has]
            heads.append(head or self._centroids_for(found, index, groups, seed))
            if not isinstance(view.network, UnitEncoder):  # which refining has moved instead
                sharpen(heads[-1], codes, clusters, self.recipe.tether)
            finish_head(heads[-1], codes, clusters, groups.agreement[index], self.recipe.head)
        return heads

    def _estimates(self, points: Codes, run: Run) -> list[int]:
        estimates = estimate_k(points, run.seed, self.recipe)[:4]
        candidates = list(dict.fromkeys(max(k, len(run.guidance.names)) for k in estimates))
        others = ", ".join(map(str, candidates[1:]))
        runners_up = f" Runners-up: {others}." if others else ""
        run.remark(f"Estimated k = {candidates[0]}.{runners_up} {K_ADVICE}")
        return candidates

    def _centroids_for(self, found: Representation, view: int, groups: Groups, seed: int) -> Head:
        has, places = found.members(view)
        codes, clusters = found.views[view].codes[places], groups.cluster[has]
        if isinstance(found.views[view].network, UnitEncoder):
            codes[:, -1] = 0  # strangeness has no say in a label
        return place_centroids(codes, clusters, groups.count, seed, self.recipe.head)


def _parts_of(points: Codes, found: Representation) -> tuple[Codes | None, list[Codes]]:
    """The learned codes if there are any, and each view's descriptors if there are several."""
    looks = [found.views[view].looks for view in found.useful]
    *views, learned = np.split(
        points, np.cumsum([one.shape[1] for one in looks if one is not None]), 1
    )
    return learned.copy() if learned.size else None, views if len(views) > 1 else []


def _each_views_agreement(found: Representation, cluster: torch.Tensor) -> list[float]:
    """One of several views is trusted as far as its own neighbours agree."""
    agreements = []
    for index, view in enumerate(found.views if len(found.views) > 1 else []):
        assert view.looks is not None
        has, places = found.members(index)
        agreements.append(neighbours_agreement(view.looks[places], cluster[has]))
    return agreements
