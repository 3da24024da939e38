"""A pile's samples as pictures for the page."""

import io
import os
from functools import lru_cache

from ...core.answers.keys import CHANGED, content_key
from ...core.decoding.memory import one_image
from ...core.errors import ImageError
from ...core.inputs.intake import Intake
from ...core.sources.source import Index
from ..board.catalogue import Catalogue

SIDES = {"small": 224, "large": 1200}  # a tile on a dense screen, and an enlargement
LARGEST_PLOT = 480
LOSSLESS_UP_TO = 64 * 64  # pixels
REMEMBERED = 4096  # small ones


class Pictures:
    """`index` has the catalogue's ids."""

    def __init__(self, catalogue: Catalogue, index: Index, intake: Intake) -> None:
        self.catalogue, self.intake, self._item = catalogue, intake, index.item
        self._remembered = lru_cache(REMEMBERED)(self._made)

    def picture(self, row: int, size: str) -> tuple[bytes, str]:
        """Its bytes and their media type."""
        return (self._remembered if size == "small" else self._made)(row, SIDES[size])

    def paths(self, place: int) -> list[str]:
        """One a view, or none if it is not a file."""
        items = self.intake.views_of(self._item(place)).values()
        return [os.path.abspath(one) for one in items if isinstance(one, str | os.PathLike)]

    @one_image
    def _made(self, row: int, side: int) -> tuple[bytes, str]:
        item = self._item(self.catalogue.places(row)[0])
        is_node = self.intake.noun == "nodes"  # whose key may take the rest of the graph
        if not is_node and content_key(item) != self.catalogue.content_key(row):
            raise ImageError(CHANGED)  # its answer would be another's
        is_image = self.intake.noun == "images"
        picture = self.intake.picture(item, side if is_image else min(side, LARGEST_PLOT))
        form = "png" if picture.width * picture.height <= LOSSLESS_UP_TO else "jpeg"
        picture.convert("RGB").save(file := io.BytesIO(), form, quality=88)
        return file.getvalue(), f"image/{form}"
