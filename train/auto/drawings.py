"""Telling writing, sketches and silhouettes from photographs."""

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from ...core.sources.survey import Survey
from .recipe import Recipe

LOOK_SIDE = 32
LOOK_AT = 100


def are_drawings(seen: Survey, recipe: Recipe) -> bool:
    preparation = seen.preparation(LOOK_SIDE, crop=False, square=True)
    rows = range(0, len(seen.sample), -(-len(seen.sample) // LOOK_AT))
    pixels = seen.sample.subset(rows).prepared_sample(preparation, LOOK_AT)
    return bool(np.mean([_is_line_drawing(one.astype(np.float32), recipe) for one in pixels]) > 0.5)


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
