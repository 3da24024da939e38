"""A graph's nodes as input. Their features are spread along the edges before any batch is cut."""

from collections.abc import Collection, Iterable
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from pydantic import Field, FiniteFloat

from ..errors import InputError
from ..stored import added_later
from .edge_profiles import EdgeProfile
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
    profiles: dict[str, EdgeProfile] = added_later({})  # of each set, where there are several

    @property
    def used_edges(self) -> dict[str, float]:
        return {name: weight for name, weight in self.edges.items() if weight}

    @property
    def needed_edges(self) -> Collection[str]:
        """The sets that labelling looks at. Any might be a used one in another's place."""
        return self.profiles or self.used_edges

    def __str__(self) -> str:
        return f"{self.features}, spread along {', '.join(self.used_edges) or 'no edges'}"

    def check_edges(self, names: Iterable[str]) -> None:
        if unknown := [name for name in names if name not in self.edges]:
            raise InputError(
                f"The model has no edges called {unknown[0][:40]!r}, only {', '.join(self.edges)}."
            )

    def check_complete(self, names: Collection[str], nodes: int) -> None:
        """Refuse a graph that lacks a set which the model uses. A node alone can have no edge."""
        if nodes > 1 and (missing := [name for name in self.used_edges if name not in names]):
            raise InputError(
                f"The data lacks {' and '.join(missing)}, which the model was trained with. Give "
                "every set (--edges), and an empty one where these nodes have no such edges."
            )

    def prepare_all(self, items: Items, max_pixels: int = 0) -> tuple[Vectors, list[str]]:
        """Nodes, or rows that are spread already."""
        if nodes := [one for one in items if isinstance(one, Node)]:
            rows = np.stack([one.spread for one in nodes])
            return np.nan_to_num(rows), [one.error for one in nodes]
        return super().prepare_all(items)

    def picture(self, item: object, side: int | None = None) -> Image.Image:
        return self.features.picture(_features_of(item), side)

    def as_file(self, item: object) -> tuple[bytes, str]:
        return self.features.as_file(_features_of(item))


def _features_of(item: object) -> object:
    return item.features if isinstance(item, Node) else item
