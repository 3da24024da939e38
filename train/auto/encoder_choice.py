"""Whether images suit a small encoder trained from scratch, or a pretrained one."""

from collections.abc import Callable
from functools import partial

import numpy as np
import torch

from ...core.errors import InputError
from ...core.sources.source import spread
from ...core.sources.survey import Survey
from ..clustering.centroids import k_means_labels
from ..clustering.graph import Codes, Graph, at_unit_length
from ..clustering.linear import Ridge
from ..clustering.near_copies import first_near_copies
from ..data.inspection import Seen, own_preparation
from ..engine.context import Context
from ..engine.frozen_features import embed
from ..engine.samples import ViewPlan
from ..networks.encoder_files import DEFAULT_NAME
from ..networks.pretrained import PretrainedEncoder
from .drawings import are_drawings
from .grouping import polished
from .recipe import Recipe

SCRATCH = "cae"
TRIAL_KS = (3, 4, 5, 6, 8, 10, 12)  # several, since the choice must hold for any k
TRIAL_NEIGHBOURS = 6
FEWEST_TO_TRY = 60


def plan_views(
    seen: dict[str, Seen],
    asked: str | None,
    size: int | None,
    crop: bool,
    recipe: Recipe,
    context: Context,
) -> dict[str, ViewPlan]:
    """Photographs go through a frozen encoder, and the rest are read as they are."""
    images = {view: one for view, one in seen.items() if isinstance(one, Survey)}
    if not images and asked not in (None, SCRATCH):
        raise InputError(f"{asked} encodes images, and the data is vectors. Leave out --encoder.")
    plans = {
        view: ViewPlan(own_preparation(one, size, crop, recipe.smallest_side))
        for view, one in seen.items()
    }
    for view, survey in images.items():
        pretrained = partial(_pretrained, asked or DEFAULT_NAME, survey, size, crop, context)
        if asked:
            plan, reason = plans[view] if asked == SCRATCH else pretrained(), "as asked"
        else:
            plan, reason = _choose(survey, plans[view], pretrained, recipe, context)
        title = "Encoder" if len(seen) == 1 else f"Encoder of {view}"
        what = (
            f"{asked or DEFAULT_NAME}, pretrained" if plan.frozen else "cae, trained from scratch"
        )
        context.progress.say(f"{title}: {what} ({reason}).")
        plans[view] = plan
    return plans


def _pretrained(
    name: str, survey: Survey, size: int | None, crop: bool, context: Context
) -> ViewPlan:
    encoder = PretrainedEncoder.load(name, size, survey.channels).to(context.device)
    encoder.wanted_device = context.wanted_device
    if encoder.remark:
        context.progress.say(encoder.remark)
    return ViewPlan(
        survey.preparation(encoder.config["side"], crop, square=True, trim=True), encoder
    )


def _choose(
    survey: Survey,
    scratch: ViewPlan,
    pretrained: Callable[[], ViewPlan],
    recipe: Recipe,
    context: Context,
) -> tuple[ViewPlan, str]:
    """The plan, and what it is about the images that leads to it."""
    side = max(survey.height, survey.width)
    is_small = side < recipe.tiny_side or (side <= recipe.small_grey_side and not survey.colour)
    if not is_small and not are_drawings(survey, recipe):
        return pretrained(), "the images look like photographs"
    kind = f"only {survey.width}x{survey.height}" if is_small else "strokes on a plain ground"
    is_plenty = survey.total >= recipe.plenty_to_learn_from
    is_few, usual = len(survey.sample) < FEWEST_TO_TRY, f"the images are {kind}"
    if side < recipe.tiny_side or (is_small and (is_plenty or is_few)):
        return scratch, usual
    frozen = pretrained()
    if is_few:
        return frozen, f"{usual}, and too few to learn from"

    context.progress.say(f"The images are {kind}, so both encoders are tried on a sample.")
    ours, theirs = _try_both(survey, scratch, frozen, recipe, context)
    lead = recipe.clear_lead if is_small else -recipe.clear_lead  # the usual winner takes a tie
    is_frozen = theirs - ours > lead
    how = (
        "clearer"
        if abs(theirs - ours) > recipe.clear_lead
        else "about as clear, and it suits such images more often"
    )
    scores = f"{theirs:.2f} pretrained, {ours:.2f} from scratch"
    return frozen if is_frozen else scratch, f"its groups are {how}: {scores}"


def _try_both(
    survey: Survey, scratch: ViewPlan, frozen: ViewPlan, recipe: Recipe, context: Context
) -> tuple[float, float]:
    """The descriptor stands in for the encoder that would be trained on its neighbours."""
    assert frozen.frozen
    assert frozen.preparation.kind == "image"
    some = survey.sample.subset(spread(len(survey.sample), recipe.tried_on))
    pixels = torch.from_numpy(some.prepared_sample(scratch.preparation, len(some)))
    looks = recipe.descriptor.of_images(pixels, not survey.reading.takes_pictures).numpy()
    different = np.unique(first_near_copies(looks))
    features = embed(some, frozen.preparation, frozen.frozen, context.progress).values
    return predictability(looks[different]), predictability(features[different])


def predictability(codes: Codes) -> float:
    """How much of the groups that the codes fall into a linear model predicts from them."""
    codes = at_unit_length(codes - codes.mean(0))
    ridge, shares = Ridge(codes), []
    vectors = Graph(codes, TRIAL_NEIGHBOURS).spectrum(max(TRIAL_KS), seed=0)[1]
    for k in TRIAL_KS:
        groups = k_means_labels(at_unit_length(vectors[:, :k]), k, seed=0, restarts=3)
        shares.append(ridge.predictability(polished(groups, ridge)).mean())
    return float(np.mean(shares))
