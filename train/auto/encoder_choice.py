"""Whether images suit a small encoder trained from scratch, or a pretrained one."""

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from ...core.sources.survey import Survey

TINY_SIDE = 24  # a pretrained encoder sees nothing in less
SMALL_GREY_SIDE = 48
LOOK_SIDE = 32
LOOK_AT = 100
ONE_INK = 0.98  # the share of contrast that lies along one colour
BARE_PAPER = 0.35
TWO_TONED = 0.75  # the share of variance that lies between an image's dark and light parts
THICKEST_STROKE = 9  # of LOOK_SIDE


def suits_scratch(seen: Survey) -> tuple[bool, str]:
    """The answer, and what the images are that leads to it."""
    side = max(seen.height, seen.width)
    if side < TINY_SIDE or (side <= SMALL_GREY_SIDE and not seen.colour):
        return True, f"the images are only {seen.width}x{seen.height}"
    preparation = seen.preparation(LOOK_SIDE, crop=False, square=True)
    pixels, _ = preparation.prepare_all(seen.sample[:: -(-len(seen.sample) // LOOK_AT)])
    if np.mean([_is_line_drawing(image.astype(np.float32)) for image in pixels]) > 0.5:
        return True, "the images are strokes on a plain ground, like writing"
    return False, "the images look like photographs"


def _is_line_drawing(image: NDArray[np.float32]) -> bool:
    """One ink, in thin strokes, on paper that is plain and takes up much of the frame."""
    rim = np.concatenate([image[0], image[-1], image[:, 0], image[:, -1]])
    offsets = image - np.median(rim, axis=0)
    strengths = np.linalg.svd(offsets.reshape(-1, image.shape[2]), compute_uv=False) ** 2
    depth = np.linalg.norm(offsets, axis=2)
    ink = depth > depth.max() / 2
    if not ink.any() or ink.all():
        return False
    between = ink.mean() * (1 - ink.mean()) * (depth[ink].mean() - depth[~ink].mean()) ** 2
    return bool(
        strengths[0] > ONE_INK * strengths.sum()
        and between > TWO_TONED * depth.var()
        and np.mean(depth < depth.max() / 10) > BARE_PAPER
        and not ndimage.binary_erosion(ink, np.ones((THICKEST_STROKE, THICKEST_STROKE))).any()
    )
