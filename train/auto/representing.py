"""`auto`'s representation: fixed descriptors, and codes learned from their neighbours."""

from functools import partial

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from ..clustering.near_copies import first_near_copies
from ..data.training_set import TrainingSet
from ..engine.representation import Representation, ViewCodes
from ..engine.runner import Run
from ..networks.compact_encoder import compact_encoder_for
from .contrastive import train_on_neighbours
from .joint_descriptors import completed, side_by_side, useful_views
from .recipe import Recipe, Schedule


def represent_views(run: Run, schedule: Schedule, recipe: Recipe) -> Representation:
    data, views = run.everything, range(len(run.everything.views))
    looks = [_describe(run, view, run.distinct, recipe) for view in views]
    useful = useful_views(
        [data.spread_out(*one) for one in zip(looks, views, strict=True)], run, recipe
    )
    # Copies would be each other's only neighbours.
    run.narrow(rows := run.distinct_rows(data.present[:, useful].any(1)))
    whole = _completed(looks, useful, rows, run, recipe)
    firsts = torch.from_numpy(first_near_copies(side_by_side(whole).cpu().numpy())).to(rows)
    different = firsts.unique()
    if len(different) < (1 - recipe.many_near_copies) * len(rows):
        run.remark(f"Near copies count as one, which leaves {len(different):,} of {len(rows):,}.")
        looks = [_describe(run, view, rows[different], recipe) for view in views]
        whole = _completed(looks, useful, rows, run, recipe)
    else:  # a few can take a cluster, but do not sway the axes or the network
        different = torch.arange(len(rows), device=rows.device)
    described = side_by_side(whole)

    scratch = {
        view: run.build(partial(compact_encoder_for, data, view, recipe.code_size))
        for view in views
        if view not in run.frozen
    }
    trained = {view: one for view, one in scratch.items() if view in useful and recipe.contrastive}
    if trained:
        train_on_neighbours(run, trained, described, different, schedule, recipe)
    encoders = scratch | run.frozen
    codes = [scratch[view].encode(data, view) if view in scratch else looks[view] for view in views]
    coded = [ViewCodes(encoders[view], codes[view], looks[view]) for view in views]

    # Features describe a sample already. Codes learned from them only splinter the graph.
    pictured = {
        view: data.spread_out(codes[view], view)[rows] for view in trained if data.is_images(view)
    }
    if not pictured:
        return Representation(coded, data.present, rows, described, useful, firsts)
    others = [one for view, one in zip(useful, whole, strict=True) if view not in pictured]
    learned = side_by_side([_joint_codes(pictured, run.data, described, recipe), *others])
    weight = float(np.clip(len(different) / recipe.even_weights_at, *recipe.descriptor_weights))
    points = torch.cat([weight * described, learned], 1)
    return Representation(coded, data.present, rows, points, useful, firsts)


def _describe(run: Run, view: int, among: Tensor, recipe: Recipe) -> Tensor:
    """For the samples that have the view. A frozen encoder's codes are their descriptors."""
    data = run.everything
    having = among[data.present[among, view]]
    having = having if len(having) else data.rows_with(view)
    if view not in run.frozen:
        return recipe.descriptor.of_view(data, view, having)
    run.frozen[view].centre.copy_(data.views[view][having].mean(0))
    return run.frozen[view].encode(data, view)


def _completed(
    looks: list[Tensor], useful: list[int], rows: Tensor, run: Run, recipe: Recipe
) -> list[Tensor]:
    known = [run.everything.spread_out(looks[view], view)[rows] for view in useful]
    return completed(known, run.data.present[:, useful], recipe.view_neighbours)


def _joint_codes(
    codes: dict[int, Tensor], data: TrainingSet, described: Tensor, recipe: Recipe
) -> Tensor:
    """The mean direction of each sample's views, or else that of its neighbours."""
    each = list(codes.values())
    joint = each[0] if len(each) == 1 else functional.normalize(torch.stack(each).sum(0))
    has = data.present[:, list(codes)].any(1)
    present = torch.stack([has, torch.ones_like(has)], 1)
    return completed([joint, described], present, recipe.view_neighbours)[0]
