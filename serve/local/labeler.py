"""Labelling in this process."""

from collections.abc import Iterator
from typing import Any, NamedTuple, Self

from ...core.errors import InputError, ModelError
from ...core.inputs.intake import Prepared
from ...core.inputs.levels import ValueRange
from ...core.inputs.reading import Bands, Stated
from ...core.inputs.spreading import Spreading
from ...core.machine import usable_cores
from ...core.model.fusion import fuse
from ...core.model.labels import LabelMaker, Labels
from ...core.model.manifest import Manifest
from ...core.model.model_folder import StrPath, read_file, read_manifest
from ...core.model.runtime import DeviceName, Runtime, is_large, threads_a_call
from ...core.model.spreading_file import spreading_from
from ...core.parallel import ordered_map
from ...core.sources.one_pass import open_for_one_pass
from ...core.sources.reader import Data
from ...core.sources.source import Chunk, Source
from ...core.sources.spread_source import for_model
from ...core.sources.workers import preparer
from ..interface import Labeling
from .stored_runtime import StoredRuntime


class Parts(NamedTuple):
    """All that a `Labeler` is made from."""

    manifest: Manifest
    graphs: dict[str, bytes]  # by file name; with any spreading, and the feature store's heads
    device: DeviceName
    threads: int | None
    stated: Stated


class Labeler(Labeling):
    """A model folder, loaded. One instance can be shared between threads, or pickled."""

    def __init__(
        self,
        model: StrPath,
        device: DeviceName = "auto",
        *,
        threads: int | None = None,
        value_range: ValueRange | None = None,
        bands: Bands | None = None,
        frame: int | str | None = None,
        outlier_threshold: float | None = None,
        feature_store: bool = True,
    ) -> None:
        if threads is not None and threads < 1:
            raise InputError(f"threads cannot be {threads}. Give 1 or more.")
        stated = Stated.of(value_range, bands, frame)
        manifest, graphs = read_graphs(model, with_heads=feature_store)
        self.stored_revision = manifest.revision
        self._load(
            Parts(
                manifest.with_outlier_threshold(outlier_threshold), graphs, device, threads, stated
            )
        )

    @classmethod
    def of(cls, parts: Parts) -> Self:
        labeler = cls.__new__(cls)
        labeler._load(parts)
        return labeler

    def __reduce__(self) -> tuple[Any, ...]:
        """The graphs travel too, so that a copy gives these labels whatever befalls the folder."""
        return self.of, (self._parts,)

    def _load(self, parts: Parts) -> None:
        self._parts = parts
        manifest, graphs, device, threads, self.stated = parts
        self.threads = threads or usable_cores()
        self.intake = manifest.intake(self.stated)
        self.has_large_images = any(map(is_large, self.intake.preparations))
        self.runtimes = []  # one a view
        self._views: list[Runtime | StoredRuntime] = []
        for view, how in zip(manifest.views, self.intake.preparations, strict=True):
            inner, graph = threads_a_call(how, self.threads), graphs[view.graph]
            runtime = Runtime(
                graph, how, device, inner, manifest.precision, manifest.one_image_a_call
            )
            self.runtimes.append(runtime)
            head = graphs.get(manifest.heads.get(view.name, ""))
            self._views.append(StoredRuntime(runtime, graph, head, view) if head else runtime)
        self.batch_size = min(runtime.batch_size for runtime in self.runtimes)
        self._make_labels = LabelMaker(manifest)
        self.spreading = spreading_in(graphs, manifest)

    @property
    def manifest(self) -> Manifest:
        return self._parts.manifest

    @property
    def runtime(self) -> Runtime:
        """The one that speaks for all: any that had to do without CUDA, or else the first."""
        return min(self.runtimes, key=lambda one: one.device != "cpu")

    @property
    def device(self) -> str:
        return self.runtime.device

    @property
    def reused(self) -> int:
        """How many pictures it has found in the feature store so far."""
        return sum(one.encoder.reused for one in self._views if isinstance(one, StoredRuntime))

    def describe_device(self) -> str:
        no_cuda = "no CUDA: " if self.runtime.remedy else ""
        return f"{self.runtime.device} ({no_cuda}{self.runtime.reason})"

    def read(self, source: Source) -> Source:
        """As the model reads it: a graph's features are spread along its edges."""
        return for_model(source, self.spreading)

    def stream(
        self, images: Data, *, embeddings: bool = False, runner_up: bool = False, start: int = 0
    ) -> Iterator[Labels]:
        source = self.read(open_for_one_pass(images))
        prepare, threads, size = preparer(self.intake, source, self.threads)
        size = max(size, self.batch_size)

        def work(chunk: Chunk) -> Labels:
            prepared, errors = prepare(chunk.items)
            return self.label_prepared(prepared, chunk.ids, errors, embeddings, runner_up)

        return ordered_map(work, source.batches(size, start), threads)

    def label_prepared(
        self,
        prepared: Prepared,
        ids: list[str],
        errors: list[str],
        embeddings: bool,
        runner_up: bool,
    ) -> Labels:
        wanted = ["cluster", "confidence", "scores", "outlier_score"] + ["embedding"] * embeddings
        each = [one.run(prepared.view(view), wanted) for view, one in enumerate(self._views)]
        return self._make_labels(fuse(each, prepared.present), ids, errors, runner_up)


def spreading_in(graphs: dict[str, bytes], manifest: Manifest) -> Spreading | None:
    return spreading_from(graphs[manifest.spreading], manifest) if manifest.spreading else None


def read_graphs(model: StrPath, with_heads: bool = False) -> tuple[Manifest, dict[str, bytes]]:
    while True:
        manifest = read_manifest(model)
        names = [view.graph for view in manifest.views] + [*manifest.heads.values()] * with_heads
        names += filter(None, [manifest.spreading])
        try:
            return manifest, {name: read_file(model, manifest, name) for name in names}
        except ModelError:
            if read_manifest(model) == manifest:  # or else the model was replaced between the reads
                raise
