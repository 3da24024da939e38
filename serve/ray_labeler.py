"""`Labeler` on the machines of a Ray cluster."""

import logging
import os
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Self
from unittest import mock

import numpy as np
import pyarrow
import ray

from ..core.arrays import ValueRange
from ..core.errors import DcspcError, DeviceError, ServerError, first_line
from ..core.labels import Labels
from ..core.manifest import Manifest
from ..core.model_folder import MANIFEST, StrPath
from ..core.preparation import Preparation
from ..core.reader import Data, open_data
from ..core.source import Chunk
from .labeler import Labeler, read_graph
from .labeling import Labeling
from .runtime import DeviceName

BATCHES_A_TASK = 16
_COLUMNS = ("id", "cluster", "name", "confidence", "outlier_score", "outlier", "error", "embedding")


class RayLabeler(Labeling):
    """The model travels to the workers. Image files must be at the same paths on all of them."""

    def __init__(
        self,
        model: StrPath,
        address: str = "local",
        device: DeviceName = "auto",
        *,
        threads: int | None = None,
        value_range: ValueRange | None = None,
        outlier_threshold: float | None = None,
    ) -> None:
        manifest, self._graph = read_graph(model)
        self._manifest = manifest.with_outlier_threshold(outlier_threshold)
        self._preparation = manifest.views[0].preparation.with_range(value_range)
        self._device, self._threads, self.value_range = device, threads or 1, value_range
        self._owns_connection = not ray.is_initialized()
        if self._owns_connection:
            _connect(address)

    @property
    def manifest(self) -> Manifest:
        return self._manifest

    def stream(self, images: Data, *, embeddings: bool = False, start: int = 0) -> Iterator[Labels]:
        size = BATCHES_A_TASK * self._preparation.batch_size
        chunks = open_data(images).chunks(size, start)
        blocks = [ray.put(_block(chunk, self._preparation)) for chunk in chunks]
        if not blocks:
            return
        dataset = ray.data.from_arrow_refs(blocks)
        dataset.context.execution_options.preserve_order = True  # the job resumes by row number
        actors, resources = self._actors(len(blocks))
        arguments = (self._manifest, ray.put(self._graph), self._device, self._threads)
        labelled = dataset.map_batches(
            _Worker,
            fn_constructor_args=(*arguments, self.value_range, embeddings),
            compute=ray.data.ActorPoolStrategy(size=actors),
            batch_size=size,
            batch_format="pyarrow",
            **resources,
        )
        try:
            for block in labelled.iter_batches(batch_size=None, batch_format="pyarrow"):
                yield _labels(block, self._manifest)
        except ray.exceptions.RayError as error:
            cause = str(error).strip().rpartition("\n")[2]
            raise DcspcError(
                f"A Ray worker failed ({cause}). Run the job again to go on."
            ) from error

    def close(self) -> None:
        if self._owns_connection:
            ray.shutdown()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _actors(self, at_most: int) -> tuple[int, dict[str, int]]:
        """One for each GPU, or else for each share of `threads` CPUs."""
        cluster = ray.cluster_resources()
        gpus = 0 if self._device == "cpu" else int(cluster.get("GPU", 0))
        if self._device == "cuda" and not gpus:
            raise DeviceError("The Ray cluster has no GPU. Add one, or use --device cpu.")
        if gpus:
            return min(gpus, at_most), {"num_gpus": 1}
        cpus = max(1, int(cluster.get("CPU", 1)))
        share = min(self._threads, cpus)
        return min(cpus // share, at_most), {"num_cpus": share}


class _Worker:
    def __init__(
        self,
        manifest: Manifest,
        graph: Any,
        device: DeviceName,
        threads: int,
        value_range: ValueRange | None,
        embeddings: bool,
    ) -> None:
        with tempfile.TemporaryDirectory() as folder:
            Path(folder, MANIFEST).write_bytes(manifest.to_bytes())
            Path(folder, manifest.views[0].graph).write_bytes(ray.get(graph))
            self._labeler = Labeler(folder, device, threads=threads, value_range=value_range)
        self._embeddings = embeddings

    def __call__(self, block: pyarrow.Table) -> pyarrow.Table:
        items: Any
        if "path" in block.column_names:
            items = [os.fsdecode(path) for path in block["path"].to_pylist()]
        else:
            flat = np.frombuffer(b"".join(block["pixels"].to_pylist()), np.uint8)
            items = flat.reshape(-1, *self._labeler.preparation.shape)
        labels = self._labeler.label(items, embeddings=self._embeddings)
        labels = labels.with_errors(block["error"].to_pylist())
        columns = {name: getattr(labels, name) for name in _COLUMNS} | {"id": block["id"]}
        if (embedding := columns.pop("embedding")) is not None:
            columns["embedding"] = [row.tobytes() for row in embedding]
        return pyarrow.table(columns)


def _block(chunk: Chunk, preparation: Preparation) -> pyarrow.Table:
    """Files go by path, to be read by the workers. Anything else goes prepared."""
    paths = [item for item in chunk.items if isinstance(item, str | os.PathLike)]
    if len(paths) == len(chunk.ids):
        spelled = [os.fsencode(os.path.abspath(path)) for path in paths]
        return pyarrow.table({"id": chunk.ids, "path": spelled, "error": [""] * len(paths)})
    pixels, errors = preparation.prepare_all(chunk.items)
    return pyarrow.table({"id": chunk.ids, "pixels": list(map(bytes, pixels)), "error": errors})


def _labels(block: pyarrow.Table, manifest: Manifest) -> Labels:
    columns: dict[str, Any] = {"embedding": None}
    for name, column in zip(block.column_names, block.columns, strict=True):
        if name == "embedding":
            flat = np.frombuffer(b"".join(column.to_pylist()), np.float32)
            columns[name] = flat.reshape(len(block), -1)
        else:
            columns[name] = column.to_pylist() if column.type == "string" else column.to_numpy()
    return Labels(**columns, model_id=manifest.model_id, revision=manifest.revision)


def _connect(address: str) -> None:
    options = {"logging_level": logging.ERROR, "log_to_driver": False}
    try:
        if address == "local":
            _start_local(options)
        else:
            ray.init(address, **options)
    except (ConnectionError, ValueError) as error:
        raise ServerError(
            f"Cannot join Ray at {address} ({first_line(error)}). Check it, or use --ray local."
        ) from error
    context = ray.data.DataContext.get_current()
    context.enable_progress_bars = context.print_on_execution_start = False
    logging.getLogger("ray.data").setLevel(logging.ERROR)


def _start_local(options: dict[str, Any]) -> None:
    """Left to itself, Ray listens on every interface, and its API server asks the cloud metadata
    addresses where it runs, even with usage statistics off. Neither has a public switch."""
    os.environ.update(RAY_USAGE_STATS_ENABLED="0", RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER="0")
    with (
        mock.patch("ray._private.ray_constants.ENABLE_RAY_CLUSTER", False),
        mock.patch("ray._private.node.Node.start_api_server"),
    ):
        ray.init("local", include_dashboard=False, **options)
