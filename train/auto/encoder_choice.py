"""Whether images suit a small encoder trained from scratch, or a pretrained one."""

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from ...core.errors import InputError
from ...core.sources.survey import Survey
from ..data.inspection import Seen, own_preparation
from ..engine.context import Context
from ..engine.samples import ViewPlan
from ..networks.encoder_files import DEFAULT_NAME
from ..networks.pretrained import PretrainedEncoder
from .recipe import Recipe

SCRATCH = "cae"
LOOK_SIDE = 32
LOOK_AT = 100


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
        name, reason = asked, "as asked"
        if name is None:
            from_scratch, reason = suits_scratch(survey, recipe)
            name = SCRATCH if from_scratch else DEFAULT_NAME
        title = "Encoder" if len(seen) == 1 else f"Encoder of {view}"
        kind = "trained from scratch" if name == SCRATCH else "pretrained"
        context.progress.say(f"{title}: {name}, {kind} ({reason}).")
        if name != SCRATCH:
            encoder = PretrainedEncoder.load(name, size, survey.channels).to(context.device)
            if encoder.remark:
                context.progress.say(encoder.remark)
            preparation = survey.preparation(encoder.config["side"], crop, square=True, trim=True)
            plans[view] = ViewPlan(preparation, encoder)
    return plans


def suits_scratch(seen: Survey, recipe: Recipe) -> tuple[bool, str]:
    """The answer, and what the images are that leads to it."""
    side = max(seen.height, seen.width)
    if side < recipe.tiny_side or (side <= recipe.small_grey_side and not seen.colour):
        return True, f"the images are only {seen.width}x{seen.height}"
    preparation = seen.preparation(LOOK_SIDE, crop=False, square=True)
    pixels, _ = preparation.prepare_all(seen.sample[:: -(-len(seen.sample) // LOOK_AT)])
    if np.mean([_is_line_drawing(image.astype(np.float32), recipe) for image in pixels]) > 0.5:
        return True, "the images are strokes on a plain ground, like writing"
    return False, "the images look like photographs"


def _is_line_drawing(image: NDArray[np.float32], recipe: Recipe) -> bool:
    """One ink, in thin strokes, on paper that is plain and takes up much of the frame."""
    rim = np.concatenate([image[0], image[-1], image[:, 0], image[:, -1]])
    offsets = image - np.median(rim, axis=0)
    strengths = np.linalg.svd(offsets.reshape(-1, image.shape[2]), compute_uv=False) ** 2
    depth = np.linalg.norm(offsets, axis=2)
    ink = depth > depth.max() / 2
    if not ink.any() or ink.all():
        return False
    between = ink.mean() * (1 - ink.mean()) * (depth[ink].mean() - depth[~ink].mean()) ** 2
    stroke = round(recipe.thickest_stroke * LOOK_SIDE)
    return bool(
        strengths[0] > recipe.one_ink * strengths.sum()
        and between > recipe.two_toned * depth.var()
        and np.mean(depth < depth.max() / 10) > recipe.bare_paper
        and not ndimage.binary_erosion(ink, np.ones((stroke, stroke))).any()
    )
