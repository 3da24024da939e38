import threading

import grpc
import pytest

from dcspc.protos import labeler_pb2 as pb
from dcspc.protos.labeler_pb2_grpc import LabelerStub
from dcspc.serve import Labeler, Server
from dcspc.serve.wire.messages import pack_pixels


@pytest.fixture(scope="session")
def server(model):
    with Server(model, port=0) as running:
        yield running


@pytest.fixture
def connect():
    channels = []

    def stub_for(address):
        channels.append(grpc.insecure_channel(address.removeprefix("grpc://")))
        return LabelerStub(channels[-1])

    yield stub_for
    for channel in channels:
        channel.close()


@pytest.fixture
def request_for(images):
    def make(rows, **fields):
        return pb.AssignRequest(views=[pack_pixels(images[rows][..., None])], **fields)

    return make


@pytest.fixture
def held(monkeypatch):
    """Holds every model call until `held.set()`, and lists their sizes in `held.batches`."""
    gate, run = threading.Event(), Labeler.label_prepared
    gate.batches = []

    def wait_and_run(self, pixels, *rest):
        gate.batches.append(len(pixels))
        gate.wait(20)
        return run(self, pixels, *rest)

    monkeypatch.setattr(Labeler, "label_prepared", wait_and_run)
    return gate
