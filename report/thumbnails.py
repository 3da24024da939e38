"""Small pictures as data URLs, within a fixed total size."""

import base64
import io
from collections.abc import Iterable

from PIL import Image

from ..core.decoding.memory import one_image
from ..core.errors import ImageError
from ..core.inputs.images import Item, Sample
from ..core.inputs.intake import Intake
from ..core.machine import usable_cores
from ..core.parallel import ordered_map

SIDE, SIDE_ON_THE_MAP = 256, 96
TOTAL_BYTES = 11_000_000


def thumbnails(items: Iterable[Item | Sample], sides: list[int], intake: Intake) -> list[str]:
    """Each gets its share of the size, by its side."""
    a_pixel = TOTAL_BYTES * 3 / 4 / max(1, sum(sides))  # base64 adds a third

    @one_image
    def make(job: tuple[Item | Sample, int]) -> str:
        try:
            image = intake.picture(*job)
        except ImageError:  # it has changed since it was labelled
            return ""
        while True:
            file, side = io.BytesIO(), max(image.size)
            image.save(file, "WEBP", lossless=side <= 32, quality=70, method=1)
            if file.tell() <= a_pixel * job[1] or side < 8:
                return "data:image/webp;base64," + base64.b64encode(file.getvalue()).decode()
            image.thumbnail((side * 3 // 4,) * 2, Image.Resampling.BICUBIC)

    return list(ordered_map(make, zip(items, sides, strict=True), usable_cores()))
