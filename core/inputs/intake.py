"""All that a model takes in: each view's preparation, applied to samples that may lack some."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageOps

from ..decoding.raster import MAX_PIXELS
from ..errors import InputError
from .graphs import GraphPreparation
from .images import Item, Items, Preparation, Sample
from .vectors import VectorPreparation

AnyPreparation = Preparation | VectorPreparation | GraphPreparation

NUMBERED_VIEW = re.compile(r"view(0|[1-9]\d*)")
NOUNS = {"image": "images", "vector": "vectors", "graph": "nodes"}
MOST_ACROSS = 3  # views, in a sample's picture


@dataclass(frozen=True)
class Prepared:
    """Network input. A view that a sample lacks is filled with 0, and never read."""

    views: list[NDArray[Any]]
    present: NDArray[np.bool_]  # (N, V)

    def __len__(self) -> int:
        return len(self.present)

    def view(self, index: int) -> NDArray[Any]:
        """Of the samples that have it."""
        has = self.present[:, index]
        return self.views[index] if has.all() else self.views[index][has]

    @staticmethod
    def join(parts: Sequence["Prepared"]) -> "Prepared":
        if len(parts) == 1:
            return parts[0]
        columns = zip(*(part.views for part in parts), strict=True)
        present = np.concatenate([part.present for part in parts])
        return Prepared([np.concatenate(column) for column in columns], present)


class Intake:
    def __init__(self, preparations: Mapping[str, AnyPreparation]) -> None:
        self.names, self.preparations = list(preparations), list(preparations.values())
        self.batch_size = min(one.batch_size for one in self.preparations)
        self._indices = {name: index for index, name in enumerate(self.names)}
        if not any(map(NUMBERED_VIEW.fullmatch, self.names)):  # an .npz can only number its views
            self._indices |= {f"view{index}": index for index in range(len(self.names))}

    def __len__(self) -> int:
        return len(self.names)

    def __str__(self) -> str:
        if len(self) == 1:
            return str(self.preparations[0])
        views = zip(self.names, self.preparations, strict=True)
        return ", ".join(f"{name} ({preparation})" for name, preparation in views)

    @property
    def noun(self) -> str:
        """What messages call the inputs."""
        if len(self) > 1:
            return "samples"
        return NOUNS[self.preparations[0].kind]

    @property
    def of_bands(self) -> list[int]:
        """The views whose channels are not colours."""
        views = enumerate(self.preparations)
        return [at for at, one in views if one.kind == "image" and not one.how.takes_pictures]

    def indices_of(self, names: Iterable[str]) -> list[int]:
        """Where these views are among the model's. They must be some of them, each once."""
        names = list(names)
        if len(self) == len(names) == 1:
            return [0]
        indices = [self._indices.get(name, -1) for name in names]
        if not names or -1 in indices or len(set(indices)) < len(indices):
            given = ", ".join(repr(str(name)[:40]) for name in names[:8]) or "no view"
            raise InputError(
                f"A sample has {given}, and the model's views are {', '.join(self.names)}. "
                "Give one or more of those, each once."
            )
        return indices

    def views_of(self, item: Item | Sample) -> dict[int, Item]:
        if isinstance(item, Mapping):
            given = {name: one for name, one in item.items() if one is not None}
            return dict(zip(self.indices_of(given), given.values(), strict=True))
        if len(self) > 1:
            raise InputError(
                f"The model has the views {', '.join(self.names)}. Say which one this data is: "
                f"--view {self.names[0]}=PATH, or {{{self.names[0]!r}: data}} in Python."
            )
        return {0: item}

    def prepare_all(self, items: Items, max_pixels: int = MAX_PIXELS) -> tuple[Prepared, list[str]]:
        """Also each sample's error or "". A view that cannot be read fails its whole sample."""
        count = len(items)
        if len(self) == 1 and not (count and isinstance(items[0], Mapping)):
            values, errors = self.preparations[0].prepare_all(items, max_pixels)
            return Prepared([values], np.ones((count, 1), bool)), errors
        samples, errors = [self.views_of(item) for item in items], [""] * count
        views = [np.zeros((count, *one.shape), one.dtype) for one in self.preparations]
        present = np.zeros((count, len(self)), bool)
        for index, preparation in enumerate(self.preparations):
            rows = [row for row, sample in enumerate(samples) if index in sample]
            present[rows, index] = True
            views[index][rows], failures = preparation.prepare_all(
                [samples[row][index] for row in rows], max_pixels
            )
            for row, failure in zip(rows, failures, strict=True):
                errors[row] = errors[row] or self.blame(index, failure)
        return Prepared(views, present), errors

    def blame(self, index: int, error: str) -> str:
        return f"{self.names[index]}: {error}" if error and len(self) > 1 else error

    @property
    def sheet(self) -> tuple[int, int]:
        """How many views a picture has across, and down."""
        down = -(-len(self) // MOST_ACROSS)
        return -(-len(self) // down), down

    def picture(self, item: Item | Sample, side: int) -> Image.Image:
        """Each view fits `side`. They lie side by side, and a missing one is marked."""
        pictures = {
            i: self.preparations[i].picture(x, side) for i, x in self.views_of(item).items()
        }
        if len(self) == 1:
            picture = pictures[0].copy()
            picture.info.clear()  # EXIF would outweigh the picture, and may say where it was taken
            picture.thumbnail((side, side), Image.Resampling.BICUBIC)
            return picture
        across, down = self.sheet
        sheet = Image.new("RGB", (across * side, down * side), "gainsboro")
        for index, picture in pictures.items():
            tile = ImageOps.pad(picture.convert("RGB"), (side - 2, side - 2), color="gainsboro")
            sheet.paste(tile, (index % across * side + 1, index // across * side + 1))
        pen = ImageDraw.Draw(sheet)
        for index in set(range(len(self))) - pictures.keys():
            middle = (index % across + 0.5) * side, (index // across + 0.5) * side
            pen.text(middle, "missing", "dimgray", anchor="mm", font_size=side / 7)
        return sheet
