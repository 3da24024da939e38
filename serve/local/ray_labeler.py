"""`Labeler` on the machines of a Ray cluster."""

import logging
import os
from collections.abc import Iterator
from functools import cached_property
from typing import Any, Self

import numpy as np
import pyarrow
import ray

from ...core.decoding.arrays import Ready
from ...core.errors import DcspcError, DeviceError
from ...core.inputs.intake import Intake
from ...core.inputs.levels import ValueRange
from ...core.inputs.reading import Bands, Stated
from ...core.model.labels import Labels
from ...core.model.manifest import Manifest
from ...core.model.model_folder import StrPath
from ...core.model.runtime import DeviceName
from ...core.model.tables import COLUMNS, RUNNER_UP
from ...core.sources.one_pass import open_for_one_pass
from ...core.sources.reader import Data
from ...core.sources.source import Chunk
from ...core.sources.spread_source import for_model
from ..interface import Labeling
from .labeler import Labeler, Parts, read_graphs, spreading_in
from .ray_cluster import connect, share_memory

BATCHES_A_TASK = 16
_COLUMNS = (*COLUMNS, *RUNNER_UP, "embedding")

log = logging.getLogger("dcspc")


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
        bands: Bands | None = None,
        frame: int | str | None = None,
        outlier_threshold: float | None = None,
    ) -> None:
        manifest, self._graphs = read_graphs(model)
        self._manifest = manifest.with_outlier_threshold(outlier_threshold)
        self.stated = Stated.of(value_range, bands, frame)
        self._intake = manifest.intake(self.stated)
        self._device, self._threads = device, threads or 1
        self._owns_connection = not ray.is_initialized()
        if self._owns_connection:
            connect(address)

    @property
    def manifest(self) -> Manifest:
        return self._manifest

    def stream(
        self, images: Data, *, embeddings: bool = False, runner_up: bool = False, start: int = 0
    ) -> Iterator[Labels]:
        size = BATCHES_A_TASK * self._intake.batch_size
        source = for_model(open_for_one_pass(images), spreading_in(self._graphs, self._manifest))
        chunks = (chunk for chunk in source.batches(size, start) if chunk.ids)
        blocks = [ray.put(_block(chunk, self._intake)) for chunk in chunks]
        if not blocks:
            return
        dataset = ray.data.from_arrow_refs(blocks)
        dataset.context.execution_options.preserve_order = True  # the job resumes by row number
        actors, resources = self._actors(len(blocks))
        parts = self._parts(self._placement[0])
        labelled = dataset.map_batches(
            _Worker,
            fn_constructor_args=(ray.put(parts), embeddings, runner_up),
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

    def describe_device(self) -> str:
        return self._placement[1]

    @cached_property
    def _placement(self) -> tuple[DeviceName, str]:
        """A GPU is tried first. Workers then insist on theirs, so none falls back unseen."""
        if self._device == "cpu":
            return "cpu", "cpu (as asked)"
        if not ray.cluster_resources().get("GPU"):
            if self._device == "cuda":
                raise DeviceError("The Ray cluster has no GPU. Add one, or use --device cpu.")
            return "cpu", "cpu (the Ray cluster has no GPU)"
        trial = ray.remote(num_gpus=1, num_cpus=0, max_calls=1)(_try_gpu)
        works, text = ray.get(trial.remote(self._parts(self._device)))
        if works:
            return "cuda", text
        if self._device == "cuda":
            raise DeviceError(f"On a Ray worker: {text}")
        log.warning("The Ray cluster's GPUs cannot run the model, so its CPUs do.")
        return "cpu", text

    def _parts(self, device: DeviceName) -> Parts:
        return Parts(self._manifest, self._graphs, device, self._threads, self.stated)

    def _actors(self, at_most: int) -> tuple[int, dict[str, int]]:
        """One for each GPU, or else for each share of `threads` CPUs."""
        cluster = ray.cluster_resources()
        if self._placement[0] == "cuda":
            return min(int(cluster["GPU"]), at_most), {"num_gpus": 1}
        cpus = max(1, int(cluster.get("CPU", 1)))
        share = min(self._threads, cpus)
        return min(cpus // share, at_most), {"num_cpus": share}


def _try_gpu(parts: Parts) -> tuple[bool, str]:
    try:
        labeler = Labeler.of(parts)
    except DeviceError as error:
        return False, str(error)
    return labeler.device == "cuda", labeler.describe_device()


class _Worker:
    def __init__(self, parts: Any, embeddings: bool, runner_up: bool) -> None:
        self._labeler = Labeler.of(ray.get(parts))
        self._labeler.spreading = None  # a graph's rows come spread
        self._asked = {"embeddings": embeddings, "runner_up": runner_up}
        share_memory(self._labeler.threads)

    def __call__(self, block: pyarrow.Table) -> pyarrow.Table:
        intake = self._labeler.intake
        samples: list[dict[str, Any]] = [{} for _ in range(len(block))]
        for view, (name, how) in enumerate(zip(intake.names, intake.preparations, strict=True)):
            are_paths = f"path{view}" in block.column_names
            cells = block[f"path{view}" if are_paths else f"values{view}"].to_pylist()
            for sample, cell in zip(samples, cells, strict=True):
                if cell is not None:
                    sample[name] = (
                        os.fsdecode(cell)
                        if are_paths
                        else np.frombuffer(cell, how.dtype).reshape(how.shape).view(Ready)
                    )
        labels = self._labeler.label(samples, **self._asked)
        labels = labels.with_errors(block["error"].to_pylist())
        columns = {name: getattr(labels, name) for name in _COLUMNS} | {"id": block["id"]}
        if labels.embedding is not None:
            columns["embedding"] = [row.tobytes() for row in labels.embedding]
        return pyarrow.table({name: one for name, one in columns.items() if one is not None})


def _block(chunk: Chunk, intake: Intake) -> pyarrow.Table:
    """Files go by path, to be read by the workers. Anything else goes prepared."""
    samples: list[Any] = [intake.views_of(item) for item in chunk.items]
    cells: dict[str, list[bytes | None]] = {}
    if all(isinstance(item, str | os.PathLike) for one in samples for item in one.values()):
        errors = [""] * len(samples)
        for view in range(len(intake)):
            paths = (one.get(view) for one in samples)
            cells[f"path{view}"] = [path and os.fsencode(os.path.abspath(path)) for path in paths]
    else:
        prepared, errors = intake.prepare_all(chunk.items)
        for view, values in enumerate(prepared.views):
            rows = zip(values, prepared.present[:, view], strict=True)
            cells[f"values{view}"] = [row.tobytes() if has else None for row, has in rows]
    columns = {name: pyarrow.array(one, pyarrow.binary()) for name, one in cells.items()}
    return pyarrow.table({"id": chunk.ids, "error": errors, **columns})


def _labels(block: pyarrow.Table, manifest: Manifest) -> Labels:
    columns: dict[str, Any] = {"embedding": None}
    for name, column in zip(block.column_names, block.columns, strict=True):
        if name == "embedding":
            flat = np.frombuffer(b"".join(column.to_pylist()), np.float32)
            columns[name] = flat.reshape(len(block), -1)
        else:
            columns[name] = column.to_pylist() if column.type == "string" else column.to_numpy()
    return Labels(**columns, model_id=manifest.model_id, revision=manifest.revision)
