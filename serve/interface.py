"""The calls that `Labeler` and `Client` share."""

from abc import ABC, abstractmethod
from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from ..core.errors import InputError, ModelChangedError
from ..core.inputs.reading import Stated
from ..core.model.labels import Labels
from ..core.model.manifest import Manifest
from ..core.progress import Progress
from ..core.sources.reader import Data, open_data


class Labeling(ABC):
    stated: Stated

    @property
    @abstractmethod
    def manifest(self) -> Manifest: ...

    @abstractmethod
    def stream(
        self, images: Data, *, embeddings: bool = False, runner_up: bool = False, start: int = 0
    ) -> Iterator[Labels]:
        """Label the images from row `start` on, a batch at a time, in order and in flat memory."""

    def label(self, images: Data, *, embeddings: bool = False, runner_up: bool = False) -> Labels:
        """Label a folder, a file, an array, a table, a data set, or a list of images or paths."""
        return Labels.join(list(self.stream(images, embeddings=embeddings, runner_up=runner_up)))

    def label_with_manifest(
        self, images: Data, *, embeddings: bool = False, verbose: bool = False
    ) -> tuple[Labels, Manifest]:
        """With progress, and the manifest of the very model that gave the labels."""
        source, manifest, parts = open_data(images), self.manifest, []
        with Progress(verbose).task("Labelling", len(source)) as task:
            for part in from_one_model(self.stream(source, embeddings=embeddings), manifest):
                parts.append(part)
                task.advance(len(part))
        return Labels.join(parts), manifest

    def embed(self, images: Data) -> NDArray[np.float32]:
        """(N, D) embeddings. An unreadable image raises; `label` gives it a row instead."""
        return embeddings_of(self.label(images, embeddings=True))


def from_one_model(parts: Iterator[Labels], manifest: Manifest) -> Iterator[Labels]:
    revision = manifest.revision
    for labels in parts:
        if labels.revision != revision:
            raise ModelChangedError("The server's model has just been replaced. Start again.")
        yield labels


def embeddings_of(labels: Labels) -> NDArray[np.float32]:
    for image_id, error in zip(labels.id, labels.error, strict=True):
        if error:
            raise InputError(f"Image {image_id}: {error}.")
    assert labels.embedding is not None
    return labels.embedding
