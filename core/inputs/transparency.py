"""What a transparent picture is laid on."""

from typing import Literal

import numpy as np
from PIL import Image, ImageChops, ImageStat

Background = Literal["black", "white"]

WHITE_FROM = 230  # of 255
ONE_INK, SHADED_INK = 16, 40  # the standard deviation of its brightness, at most
FAINT = 160  # a grey ink's distance from the background


def flattened(image: Image.Image, background: Background | None, is_grey: bool) -> Image.Image:
    """Lay an RGBA picture on the background.

    Without one, as in models before format 4, each picture chooses its own.
    """
    if image.mode != "RGBA":
        return image
    alpha = image.getchannel("A")
    if background:
        image, alpha = _as_it_shows_best(image, alpha, background, is_grey)
    backdrop = Image.new("RGB", image.size, background or own_background(image))
    backdrop.paste(image, mask=alpha)
    return backdrop


def own_background(image: Image.Image) -> Background:
    """Choose white for an RGBA picture, or black if all that shows of it is white."""
    brightness = np.array(image.convert("L").histogram(image.getchannel("A")))
    return "black" if brightness @ np.arange(256) > WHITE_FROM * brightness.sum() else "white"


def _as_it_shows_best(
    image: Image.Image, alpha: Image.Image, background: Background, is_grey: bool
) -> tuple[Image.Image, Image.Image]:
    """An icon's shape is all in its alpha. Its ink and opacity only suit some page."""
    least, most = ImageStat.Stat(alpha).extrema[0]
    if 2 * least >= most:
        return image, alpha
    solid = alpha.point(lambda value: 255 * (2 * value > most))
    light = ImageStat.Stat(image.convert("L"), solid)
    ink = np.array(light.mean if is_grey else ImageStat.Stat(image, solid).mean[:3])
    contrast = (ink if background == "black" else 255 - ink).max()
    if light.stddev[0] > (SHADED_INK if is_grey else ONE_INK):  # a photograph that was cut out
        return image, alpha
    if light.stddev[0] <= ONE_INK and np.ptp(ink) <= ONE_INK and contrast < FAINT:
        image = Image.new("RGB", image.size, "white" if background == "black" else "black")
    elif contrast < 128:
        image = ImageChops.invert(image)
    return image, alpha.point(lambda value: min(255, round(255 * value / most)))
