"""A graph's nodes as input. Their features are spread along the edges before any batch is cut."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from pydantic import Field, FiniteFloat

from ..errors import InputError
from .images import Items
from .node import Node
from .vectors import VectorPreparation, Vectors

Edges = NDArray[np.integer[Any]]  # (E, 2) rows of nodes


class GraphPreparation(VectorPreparation):
    """`size` is that of a spread row, which is what the encoder reads."""

    kind: Literal["graph"] = "graph"  # type: ignore[assignment]
    features: VectorPreparation
    edges: dict[str, FiniteFloat]  # the weight of each set; 0 for one that is set aside
    hops: tuple[FiniteFloat, ...] = Field(min_length=1)  # the weight of each, the node itself first

    @property
    def used_edges(self) -> dict[str, float]:
        return {name: weight for name, weight in self.edges.items() if weight}

    def __str__(self) -> str:
        return f"{self.features}, spread along {', '.join(self.used_edges) or 'no edges'}"

    def check_edges(self, names: Iterable[str]) -> None:
        if unknown := [name for name in names if name not in self.edges]:
            raise InputError(
                f"The model has no edges called {unknown[0][:40]!r}, only {', '.join(self.edges)}."
            )

    def prepare_all(self, items: Items, max_pixels: int = 0) -> tuple[Vectors, list[str]]:
        """Nodes, or rows that are spread already."""
        if nodes := [one for one in items if isinstance(one, Node)]:
            rows = np.stack([one.spread for one in nodes])
            return np.nan_to_num(rows), [one.error for one in nodes]
        return super().prepare_all(items)

    def picture(self, item: object, side: int | None = None) -> Image.Image:
        return self.features.picture(_features_of(item), side)

    def save(self, item: object, stem: Path) -> None:
        self.features.save(_features_of(item), stem)


def _features_of(item: object) -> object:
    return item.features if isinstance(item, Node) else item
