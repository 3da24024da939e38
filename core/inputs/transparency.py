"""What a transparent picture is laid on."""

from typing import Literal

import numpy as np
from PIL import Image, ImageChops, ImageStat

Background = Literal["black", "white"]

WHITE_FROM = 230  # of 255
ONE_INK = 16  # the standard deviation of its brightness, at most


def flattened(image: Image.Image, background: Background | None, is_grey: bool) -> Image.Image:
    """Lay an RGBA picture on the background. A single ink too like that becomes its negative.

    Without a background, as in models before format 4, each picture chooses its own.
    """
    if image.mode != "RGBA":
        return image
    alpha = image.getchannel("A")
    if background and _would_vanish(image, alpha, background, is_grey):
        image = ImageChops.invert(image)
    backdrop = Image.new("RGB", image.size, background or own_background(image))
    backdrop.paste(image, mask=alpha)
    return backdrop


def own_background(image: Image.Image) -> Background:
    """Choose white for an RGBA picture, or black if all that shows of it is white."""
    brightness = np.array(image.convert("L").histogram(image.getchannel("A")))
    return "black" if brightness @ np.arange(256) > WHITE_FROM * brightness.sum() else "white"


def _would_vanish(
    image: Image.Image, alpha: Image.Image, background: Background, is_grey: bool
) -> bool:
    """An icon's shape is all in its alpha, and its ink only suits the page that it was for."""
    least, most = ImageStat.Stat(alpha).extrema[0]
    if 2 * least >= most:
        return False
    solid = alpha.point(lambda value: 255 * (2 * value > most))
    light = ImageStat.Stat(image.convert("L"), solid)
    ink = np.array(light.mean if is_grey else ImageStat.Stat(image, solid).mean[:3])
    contrast = ink if background == "black" else 255 - ink
    return bool(light.stddev[0] <= ONE_INK and contrast.max() < 128)
