"""Whether images suit a small encoder trained from scratch, or a pretrained one."""

import numpy as np
from PIL import Image
from scipy import ndimage

from ..core.survey import Survey

TINY_SIDE = 24  # a pretrained encoder sees nothing in less
SMALL_GREY_SIDE = 48
LOOK_SIDE = 32
LOOK_AT = 100
TWO_TONED = 0.8  # the share of variance that lies between an image's dark and light parts
THICKEST_STROKE = 9  # of LOOK_SIDE


def suits_scratch(seen: Survey) -> tuple[bool, str]:
    """The answer, and what the images are that leads to it."""
    side = max(seen.height, seen.width)
    if side < TINY_SIDE or (side <= SMALL_GREY_SIDE and not seen.colour):
        return True, f"the images are small ({seen.width}x{seen.height})"
    preparation = seen.preparation(LOOK_SIDE, crop=False, square=True)
    pixels, _ = preparation.prepare_all(seen.sample[:: -(-len(seen.sample) // LOOK_AT)])
    greys = [Image.fromarray(image.squeeze()).convert("L") for image in pixels]
    if np.mean([_is_line_drawing(np.asarray(grey, np.float32)) for grey in greys]) > 0.5:
        return True, "the images are strokes on a plain ground, like writing"
    return False, "the images look like photographs"


def _is_line_drawing(grey: np.ndarray) -> bool:
    threshold = (grey.min() + grey.max()) / 2
    light = grey > threshold
    if not light.any():
        return False
    gap, share = grey[light].mean() - grey[~light].mean(), light.mean()
    between = share * (1 - share) * gap**2
    rim = np.concatenate([light[0], light[-1], light[:, 0], light[:, -1]])
    ink = light != (rim.mean() > 0.5)
    solid = ndimage.binary_erosion(ink, np.ones((THICKEST_STROKE, THICKEST_STROKE)))
    return bool(between > TWO_TONED * grey.var() and not solid.any())
