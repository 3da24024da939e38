"""Labelling through a server. Imports neither torch nor onnxruntime."""

import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property
from types import ModuleType
from typing import Any, Self

import grpc

from ...core.errors import InputError, ModelChangedError
from ...core.inputs.images import Item, Sample
from ...core.inputs.levels import ValueRange
from ...core.inputs.reading import Bands, Stated
from ...core.model.labels import Labels
from ...core.model.manifest import Manifest
from ...core.model.model_folder import StrPath
from ...core.parallel import ordered_map
from ...core.sources.one_pass import open_for_one_pass
from ...core.sources.reader import Data, open_data
from ...protos import labeler_pb2 as pb
from ...protos.labeler_pb2_grpc import LabelerStub
from ..interface import Labeling
from .connection import Attempts, Connection
from .packing import Packer, Parcel

IN_FLIGHT = 4  # requests of one call, so that the server never waits for the network


class ClientBase:
    """What `Client` and `AsyncClient` are made from."""

    _api: ModuleType

    def __init__(
        self,
        address: str = "127.0.0.1:50051",
        *,
        timeout: float = 60.0,
        token: str | None = None,
        tls_ca: StrPath | None = None,
        value_range: ValueRange | None = None,
        bands: Bands | None = None,
        frame: int | str | None = None,
        outlier_threshold: float | None = None,
    ) -> None:
        self._connection = Connection(address, token, tls_ca, timeout)
        self.stated, self._threshold = Stated.of(value_range, bands, frame), outlier_threshold
        self._packer: Packer | None = None

    # Opened on first use: an asyncio channel belongs to the loop that it was made in.
    @cached_property
    def _channel(self) -> Any:
        return self._connection.open(self._api)

    @cached_property
    def _stub(self) -> Any:
        """Its calls that assign take a `Parcel`."""
        stub, channel = LabelerStub(self._channel), self._channel  # type: ignore[no-untyped-call]
        path, codecs = "/dcspc.v1.Labeler/Assign", (Parcel.serialised, pb.AssignReply.FromString)
        stub.Assign = channel.unary_unary(path, *codecs)
        stub.AssignStream = channel.stream_stream(f"{path}Stream", *codecs)
        return stub

    def _learn(self, described: pb.DescribeReply) -> Packer:
        self._connection.has_answered = True
        packer = self._packer = Packer(described, self.stated, self._threshold)
        return packer


class Client(ClientBase, Labeling):
    """The same calls as `Labeler`. `timeout` bounds each request, with its retries."""

    _api = grpc

    @property
    def manifest(self) -> Manifest:
        """Of the model being served now."""
        return self._describe().manifest

    def label(self, images: Data, *, embeddings: bool = False, runner_up: bool = False) -> Labels:
        source = open_data(images)
        try:
            return super().label(source, embeddings=embeddings, runner_up=runner_up)
        except ModelChangedError:  # nothing has been handed out yet, so the call can start again
            return super().label(source, embeddings=embeddings, runner_up=runner_up)

    def stream(
        self, images: Data, *, embeddings: bool = False, runner_up: bool = False, start: int = 0
    ) -> Iterator[Labels]:
        source = open_for_one_pass(images)
        packer = self._packer or self._describe()
        while True:  # the first reply shows whether the model is still the one packed for
            parcels = packer.parcels(source, embeddings, runner_up, start)
            try:
                if (first := next(parcels, None)) is None:
                    return
                reply = self._call(self._stub.Assign, first)
            except InputError:  # which may be one only for the model that was replaced
                if packer.revision == (packer := self._describe()).revision:
                    raise
                continue
            if reply.revision == packer.revision:
                break
            packer = self._describe()
        yield packer.labels(first, reply)

        def send(parcel: Parcel) -> Labels:
            parcel.request.revision = packer.revision
            return packer.labels(parcel, self._call(self._stub.Assign, parcel))

        yield from ordered_map(send, parcels, IN_FLIGHT)

    def feed(
        self, images: Iterable[Item | Sample], *, embeddings: bool = False, runner_up: bool = False
    ) -> Iterator[Labels]:
        """Label an endless feed over one stream: a `Labels` of length 1 an image, in order."""
        packer = self._describe()
        sent: deque[Parcel] = deque()
        failures: list[Exception] = []

        def requests() -> Iterator[Parcel]:
            try:
                for number, item in enumerate(images):
                    sent.append(parcel := packer.parcel_of_one(number, item, embeddings, runner_up))
                    yield parcel
            except Exception as error:  # gRPC would swallow it
                failures.append(error)

        replies = self._stub.AssignStream(requests(), metadata=self._connection.metadata)
        try:
            for reply in replies:
                yield packer.labels(sent.popleft(), reply)
        except grpc.RpcError as failure:
            raise self._connection.error(failure) from None
        finally:
            replies.cancel()
        if failures:
            raise failures[0]

    def close(self) -> None:
        self._channel.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _describe(self) -> Packer:
        return self._learn(self._call(self._stub.Describe, pb.DescribeRequest()))

    def _call(self, method: Callable[..., Any], request: object) -> Any:
        attempts = Attempts(self._connection)
        while True:
            try:
                return method(request, **attempts.options)
            except grpc.RpcError as failure:
                time.sleep(attempts.pause_after(failure))
