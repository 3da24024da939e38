"""Splits a client's images into requests that the server will accept."""

import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from ...core.errors import LimitError, ServerError
from ...core.inputs.graphs import GraphPreparation
from ...core.inputs.images import Item, Items, Sample
from ...core.inputs.intake import Prepared
from ...core.inputs.reading import NOTHING_STATED, Stated
from ...core.machine import MEBIBYTE
from ...core.model.labels import Labels
from ...core.model.manifest import Manifest
from ...core.sources.graph_source import GraphSource
from ...core.sources.source import Chunk, MemorySource, Source
from ...core.sources.spread_source import as_graph, blocks_of, warn_of_unused_edges
from ...protos import labeler_pb2 as pb
from ..wire.graph_messages import graph_preparation, pack_edges
from ..wire.messages import Wire, pack_files, pack_prepared, unpack_labels

USUAL_REQUEST_BYTES = 8 * MEBIBYTE  # one larger file still travels whole, in a request of its own
FRAMING_BYTES = 64  # a generous bound on what protobuf adds to a file, or to a request


@dataclass(frozen=True)
class Parcel:
    ids: list[str]
    request: pb.AssignRequest
    errors: list[str]  # of images that failed on this side
    views: Wire = field(default_factory=list)  # that the request lacks
    labelled_before: int = 0  # of a graph's nodes, which travel all the same

    def serialised(self) -> bytes:
        return b"".join([self.request.SerializeToString(), *self.views])


class Packer:
    """A single view's image files travel as they are. The rest is prepared as the server would."""

    def __init__(
        self, described: pb.DescribeReply, stated: Stated, threshold: float | None
    ) -> None:
        self.revision = described.revision
        manifest = Manifest.from_bytes(described.manifest_json.encode(), "The server's model")
        self.manifest = manifest.with_outlier_threshold(threshold)
        self._own_revision = self.manifest.revision
        intake = self._intake = manifest.intake(stated)
        self._graph, self._nodes = graph_preparation(intake), described.max_nodes
        self._sends_files = stated == NOTHING_STATED and intake.noun == "images"
        self._largest_file = described.max_message_bytes - 2 * FRAMING_BYTES
        self._request_bytes = min(USUAL_REQUEST_BYTES, self._largest_file)
        sample = sum(np.zeros(one.shape, one.dtype).nbytes + 1 for one in intake.preparations)
        fitting = (self._request_bytes - 4 * FRAMING_BYTES * (len(intake) - 1)) // sample
        self._images = max(1, min(4 * intake.batch_size, described.max_images, fitting))

    def parcels(
        self, source: Source, embeddings: bool, runner_up: bool, start: int = 0
    ) -> Iterator[Parcel]:
        each: Iterable[Parcel]
        if self._graph:
            each = [self._whole(as_graph(source, self._graph), self._graph, start)]
        else:
            warn_of_unused_edges(source)
            chunks = source.batches(self._images, start)
            each = (parcel for chunk in chunks for parcel in self._split(chunk))
        for parcel in each:
            parcel.request.embeddings, parcel.request.runner_up = embeddings, runner_up
            yield parcel

    def labels(self, parcel: Parcel, reply: pb.AssignReply) -> Labels:
        labels = self._all_labels(parcel, reply)
        return (
            labels.part(parcel.labelled_before, len(labels)) if parcel.labelled_before else labels
        )

    def _whole(self, graph: GraphSource, how: GraphPreparation, start: int) -> Parcel:
        edges = {name: one for name, one in graph.edges.items() if name in how.needed_edges}
        size = 4 * len(graph) * how.features.size + sum(4 * one.size for one in edges.values())
        if len(graph) > self._nodes or size + FRAMING_BYTES * len(edges) > self._largest_file:
            raise LimitError(
                f"A graph travels in one request, and this one has {len(graph):,} nodes in "
                f"{size / MEBIBYTE:,.0f} MiB. The server takes {self._nodes:,} nodes and "
                f"{self._largest_file / MEBIBYTE:,.0f} MiB. Raise its --max-message-mib, or label "
                "with the model folder itself."
            )
        parts = [how.features.prepare_all(one) for one in blocks_of(graph, how.features)]
        features = np.concatenate(
            [np.empty((0, how.features.size), "f4"), *(one for one, _ in parts)]
        )
        errors = [error for _, own in parts for error in own]
        features[np.array(errors, str) != ""] = np.nan  # so that the server leaves their edges out
        request = pb.AssignRequest(edges=pack_edges(edges))
        views = pack_prepared(Prepared([features], np.ones((len(graph), 1), bool)), self._intake)
        return Parcel(graph.ids(), request, errors, views, start)

    def _all_labels(self, parcel: Parcel, reply: pb.AssignReply) -> Labels:
        if parcel.request.runner_up and len(reply.runner_up) != len(parcel.ids):
            raise ServerError("This server gives no runner-up. Upgrade it, or do without.")
        labels = unpack_labels(reply, parcel.ids, parcel.request.runner_up)
        if self._own_revision == self.revision:  # the threshold is the server's
            return labels.with_errors(parcel.errors)
        outlier = labels.outlier_score > self.manifest.outlier_threshold
        return replace(labels, outlier=outlier, revision=self._own_revision).with_errors(
            parcel.errors
        )

    def _split(self, chunk: Chunk) -> Iterator[Parcel]:
        def as_prepared(ids: list[str], items: Items) -> Parcel:
            prepared, errors = self._intake.prepare_all(items)
            return Parcel(ids, pb.AssignRequest(), errors, pack_prepared(prepared, self._intake))

        is_file = [isinstance(item, bytes | str | os.PathLike) for item in chunk.items[:1]]
        if not (self._sends_files and any(is_file)):
            yield as_prepared(chunk.ids, chunk.items)
            return
        ids: list[str] = []
        files: list[bytes] = []
        size = 0
        for image_id, item in zip(chunk.ids, chunk.items, strict=True):
            content = self._content(item)
            if files and (content is None or size + len(content) > self._request_bytes):
                yield Parcel(ids, pack_files(files), [])
                ids, files, size = [], [], 0
            if content is None:
                yield as_prepared([image_id], [item])
            else:
                ids.append(image_id)
                files.append(content)
                size += len(content) + FRAMING_BYTES
        if files:
            yield Parcel(ids, pack_files(files), [])

    def _content(self, item: Item | Sample) -> bytes | None:
        """None for what is not a file, cannot be read, or is too large for any request."""
        try:
            if isinstance(item, str | os.PathLike) and os.path.getsize(item) <= self._largest_file:
                item = Path(item).read_bytes()
        except (OSError, ValueError):
            return None
        return item if isinstance(item, bytes) and len(item) <= self._largest_file else None

    def parcel_of_one(
        self, number: int, item: Item | Sample, embeddings: bool, runner_up: bool
    ) -> Parcel:
        """A stream's message, pinned to this model."""
        if self._graph:
            alone = GraphSource(MemorySource([item], [str(number)]), {})
            parcel = self._whole(alone, self._graph, 0)
        else:
            (parcel,) = self._split(Chunk([str(number)], [item]))
        request = parcel.request
        request.embeddings, request.runner_up, request.revision = (
            embeddings,
            runner_up,
            self.revision,
        )
        return parcel
