"""A view whose frozen encoder runs only for the pictures that the feature store lacks."""

from typing import Any

from numpy.typing import NDArray

from ...core.inputs.vectors import VectorPreparation
from ...core.model.fusion import Arrays
from ...core.model.manifest import View
from ...core.model.runtime import Runtime
from ...core.model.stored_encoder import StoredEncoder


class StoredRuntime:
    """Stored or fresh, features go through the same head, so the labels are the same."""

    def __init__(self, whole: Runtime, graph: bytes, head: bytes, view: View) -> None:
        self.encoder = StoredEncoder.of(whole, graph)
        self._head = Runtime(head, VectorPreparation(size=view.embedding_size), "cpu", 1)

    def run(self, inputs: NDArray[Any], outputs: list[str]) -> Arrays:
        return self._head.run(self.encoder(inputs), outputs)
