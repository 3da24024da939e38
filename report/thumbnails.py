"""Small pictures as data URLs, within a fixed total size."""

import base64
import io
from collections.abc import Iterable

from PIL import Image

from ..core.decoding.memory import one_image
from ..core.errors import ImageError
from ..core.inputs.images import Item
from ..core.inputs.intake import Intake
from ..core.machine import usable_cores
from ..core.parallel import ordered_map
from ..core.sources.source import Source

SIDE = 128
TOTAL_BYTES = 11_000_000


def thumbnails(source: Source, rows: Iterable[int], intake: Intake) -> dict[int, str]:
    wanted = sorted(set(rows))
    allowance = TOTAL_BYTES * 3 // 4 // max(1, len(wanted))  # base64 adds a third

    @one_image
    def make(item: Item) -> str:
        try:
            image = intake.picture(item, SIDE)
        except ImageError:  # it has changed since it was labelled
            return ""
        side = max(image.size)
        while True:
            image.thumbnail((side, side), Image.Resampling.BICUBIC)
            file = io.BytesIO()
            image.save(file, "WEBP", lossless=max(image.size) <= 32, quality=70, method=1)
            if file.tell() <= allowance or side < 8:
                return "data:image/webp;base64," + base64.b64encode(file.getvalue()).decode()
            side = min(side, max(image.size)) * 3 // 4

    return dict(zip(wanted, ordered_map(make, source.take(wanted), usable_cores()), strict=True))
