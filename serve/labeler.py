"""Labelling in this process."""

from collections.abc import Iterator
from pathlib import Path

from ..core.arrays import ValueRange
from ..core.errors import InputError, ModelError
from ..core.labels import LabelMaker, Labels
from ..core.manifest import Manifest
from ..core.model_folder import StrPath, read_file, read_manifest
from ..core.parallel import ordered_map, usable_cores
from ..core.preparation import Pixels
from ..core.preparing import preparer
from ..core.reader import Data, open_data
from ..core.source import Chunk
from .labeling import Labeling
from .runtime import DeviceName, Runtime

# Below this, a call is too short to share among threads, so each thread takes its own batch.
SMALL_IMAGE_PIXELS = 64 * 64


class Labeler(Labeling):
    """A model folder, loaded. One instance can be shared between threads."""

    def __init__(
        self,
        model: StrPath,
        device: DeviceName = "auto",
        *,
        threads: int | None = None,
        value_range: ValueRange | None = None,
        outlier_threshold: float | None = None,
    ) -> None:
        if threads is not None and threads < 1:
            raise InputError(f"threads cannot be {threads}. Give 1 or more.")
        manifest, graph = read_graph(model)
        self.stored_revision = manifest.revision
        manifest = self._manifest = manifest.with_outlier_threshold(outlier_threshold)
        self.value_range = value_range
        self.threads = threads or usable_cores()
        self.preparation = manifest.views[0].preparation.with_range(value_range)
        is_small = self.preparation.height * self.preparation.width <= SMALL_IMAGE_PIXELS
        # Threads that help with a call cut its latency, but slow a full load, so there are few.
        inner = 1 if is_small else max(1, self.threads // 2)
        self.runtime = Runtime(graph, self.preparation, device, inner, manifest.one_image_a_call)
        self._make_labels = LabelMaker(manifest)

    @property
    def manifest(self) -> Manifest:
        return self._manifest

    @property
    def device(self) -> str:
        return self.runtime.device

    def describe_device(self) -> str:
        no_cuda = "no CUDA: " if self.runtime.remedy else ""
        return f"{self.runtime.device} ({no_cuda}{self.runtime.reason})"

    def stream(self, images: Data, *, embeddings: bool = False, start: int = 0) -> Iterator[Labels]:
        source = open_data(images)
        prepare, threads, size = preparer(self.preparation, source, self.threads)
        size = max(size, self.runtime.batch_size)

        def work(chunk: Chunk) -> Labels:
            pixels, errors = prepare(chunk.items)
            return self.label_prepared(pixels, chunk.ids, errors, embeddings)

        chunks = source.chunks(size, start) if len(source) else [Chunk([], [])]
        return ordered_map(work, chunks, threads)

    def label_prepared(
        self, pixels: Pixels, ids: list[str], errors: list[str], embeddings: bool
    ) -> Labels:
        wanted = ["cluster", "confidence", "scores", "outlier_score"] + ["embedding"] * embeddings
        return self._make_labels(self.runtime.run(pixels, wanted), ids, errors)


def read_graph(model: StrPath) -> tuple[Manifest, bytes]:
    while True:
        manifest = read_manifest(model)
        if len(manifest.views) > 1:
            raise ModelError(
                f"{model} has several views, and this release serves one. Upgrade dcspc."
            )
        try:
            return manifest, read_file(Path(model), manifest, manifest.views[0].graph)
        except ModelError:
            if read_manifest(model) == manifest:  # or else the model was replaced between the reads
                raise
