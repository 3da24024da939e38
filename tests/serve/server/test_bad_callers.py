"""No caller can hurt another. Memory is measured in a server's own process."""

import os
import signal
import socket
import threading
import time
from contextlib import ExitStack, suppress
from pathlib import Path

import grpc
import numpy as np
import psutil
import pytest
from grpc_health.v1 import health_pb2, health_pb2_grpc
from PIL import Image

from dcspc.core.errors import ServerError
from dcspc.core.inputs.images import Preparation
from dcspc.protos import inference_pb2
from dcspc.protos import labeler_pb2 as pb
from dcspc.serve import Client, Labeler, Limits, Server
from dcspc.serve.server import arrivals
from dcspc.serve.wire import access
from dcspc.serve.wire.messages import pack_files

ASSIGN, INFER = "/dcspc.v1.Labeler/Assign", "/inference.GRPCInferenceService/ModelInfer"
CHECK = "/grpc.health.v1.Health/Check"
MEBIBYTE = 2**20


@pytest.fixture
def dial():
    """Gives a channel with a connection of its own."""
    with ExitStack() as channels:
        yield lambda address: channels.enter_context(
            grpc.insecure_channel(
                address.removeprefix("grpc://"), [("grpc.use_local_subchannel_pool", 1)]
            )
        )


@pytest.fixture(scope="module")
def large_png(encode):
    """Fully compressed, so that hundreds fit in one message with any build of zlib."""
    return encode(Image.new("RGB", (4000, 4000)), compress_level=9)


@pytest.fixture(scope="module")
def heavy(encode, images):
    """A good request of 30 MiB."""
    return pack_files([encode(images[0]) + bytes(30 * MEBIBYTE)]).SerializeToString()


def peak_mib(process):
    return int(Path(f"/proc/{process.pid}/status").read_text().split("VmHWM:")[1].split()[0]) >> 10


def codes_of(calls):
    return {call.code().name for call in calls}


def test_any_failure_on_one_image_is_its_own(
    server, connect, images, expected, encode, monkeypatch
):
    resized = Preparation._resized
    monkeypatch.setattr(
        Preparation,
        "_resized",
        lambda self, one, box: 1 / (one.width - 9) and resized(self, one, box),
    )
    files = [Image.new("1", (70_000_000, 1)), Image.new("L", (9, 9)), images[0]]
    reply = connect(server.address).Assign(pack_files(list(map(encode, files))))
    assert reply.cluster == [-1, -1, expected.cluster[0]]
    assert ("pixels a side" in reply.error[0], "division" in reply.error[1]) == (True, True)


def test_a_failure_in_the_model_is_one_requests(
    model, connect, request_for, held, until, monkeypatch
):
    run = Labeler.label_prepared

    def fail_on_white(self, prepared, *rest):
        assert not prepared.views[0].min((1, 2, 3)).any()
        return run(self, prepared, *rest)

    monkeypatch.setattr(Labeler, "label_prepared", fail_on_white)
    white = pb.Pixels(data=b"\xff" * 64, count=1, height=8, width=8, channels=1)
    with Server(model, port=0, threads=1) as server:
        assign = connect(server.address).Assign.future
        first = assign(request_for([0]))
        until(lambda: held.batches)
        good, bad = assign(request_for([1])), assign(pb.AssignRequest(views=[{"pixels": white}]))
        until(lambda: server._batcher.queued_images == 3)
        held.set()
        assert [one.code().name for one in (first, good, bad)] == ["OK", "OK", "INTERNAL"]


def test_memory_stays_bounded(model, serving, dial, heavy, until):
    process, address = serving(
        model,
        "--max-message-mib",
        32,
        "--max-queued-mib",
        64,
        env=os.environ | {"DCSPC_TOKEN": "t"},
    )
    before, token = peak_mib(process), [("authorization", "Bearer t")]

    def at_once(method, request, **options):
        channels = [dial(address) for _ in range(24)]
        return codes_of([one.unary_unary(method).future(request, **options) for one in channels])

    assert at_once(ASSIGN, heavy) == at_once(INFER, heavy) == {"UNAUTHENTICATED"}
    assert peak_mib(process) - before < 50
    assert at_once(CHECK, heavy) == {"RESOURCE_EXHAUSTED"}
    assert at_once(CHECK, heavy, compression=grpc.Compression.Gzip) == {"RESOURCE_EXHAUSTED"}
    assert at_once(ASSIGN, heavy, metadata=token) == {"OK", "RESOURCE_EXHAUSTED"}

    done = threading.Event()

    def one_and_then_silence():
        yield heavy
        done.wait()

    try:
        streams = []
        for _ in range(12):
            opening = dial(address).stream_stream(f"{ASSIGN}Stream")
            streams.append(opening(one_and_then_silence(), metadata=token))
            next(streams[-1])
        assert peak_mib(process) - before < 400  # these calls sent 4,000
        until(lambda: psutil.Process(process.pid).memory_info().rss >> 20 < before + 60)
    finally:
        done.set()
    assert codes_of(streams) == {"OK"}


def test_a_message_that_would_swell_is_refused(server, dial):
    channel = dial(server.address)
    empty_views = pb.AssignRequest(views=[{}]).SerializeToString() * 10**6
    numbers = inference_pb2.ModelInferRequest(inputs=[{"contents": {"uint_contents": [0] * 2**21}}])
    assert "too many parts" in channel.unary_unary(ASSIGN).future(empty_views).details()
    assert (
        "raw contents"
        in channel.unary_unary(INFER).future(numbers.SerializeToString() * 9).details()
    )


@pytest.mark.parametrize("compression", [grpc.Compression.Gzip, grpc.Compression.Deflate])
def test_compressed_requests_are_read(server, connect, request_for, expected, compression):
    reply = connect(server.address).Assign(request_for(slice(99)), compression=compression)
    assert reply.cluster == list(expected.cluster[:99])


@pytest.mark.parametrize("message", [b"\x0a\x05\xff", b"\x1f\x8b cut", b"\xff" * 10**6])
def test_a_malformed_message_is_named(server, dial, message):
    channel = dial(server.address)
    calls = [channel.unary_unary(one).future(message) for one in (ASSIGN, INFER)]
    calls.append(channel.stream_stream(f"{ASSIGN}Stream")(iter([message])))
    calls.append(channel.stream_unary(ASSIGN).future(iter([])))
    assert codes_of(calls) == {"INVALID_ARGUMENT"}


def test_streams_and_connections_are_counted(model, dial, request_for):
    request, done = request_for([0]).SerializeToString(), threading.Event()

    def one_and_then_silence():
        yield request
        done.wait()

    with Server(model, port=0, limits=Limits(streams=2, connections=2)) as server:
        channels = [dial(server.address) for _ in range(3)]
        opening = channels[0].stream_stream(f"{ASSIGN}Stream")
        streams = [opening(one_and_then_silence()) for _ in range(2)]
        assert all(map(next, streams))
        assert opening(iter([request])).code().name == "RESOURCE_EXHAUSTED"
        codes = [one.unary_unary(ASSIGN).future(request).code().name for one in channels]
        done.set()
    assert codes == ["OK", "OK", "UNAVAILABLE"]


def test_small_requests_pass_large_ones(model, connect, request_for, held, until):
    rows = np.arange(4000) % 500
    with Server(model, port=0, threads=1, limits=Limits(queued_bytes=10 * MEBIBYTE)) as server:
        assign = connect(server.address).Assign.future
        large = assign(request_for(rows))
        until(lambda: held.batches)
        assert assign(request_for(rows)).code().name == "RESOURCE_EXHAUSTED"
        small = assign(request_for([0]))
        until(lambda: server._batcher.queued_images == 4001)
        held.batches.append("released")
        small.add_done_callback(lambda _: held.batches.append("small"))
        held.set()
        assert codes_of([large, small]) == {"OK"}
    assert held.batches.index("small") < len(held.batches) - 2


def test_large_images_get_their_own_labels(server, connect, labeler, images, encode):
    files = [
        encode(np.kron(one, np.ones((size, size), "u1")))
        for one, size in zip(images, [200, 1, 250, 1], strict=False)
    ]
    reply = connect(server.address).Assign(pack_files([*files, b""]))
    np.testing.assert_allclose(reply.confidence, labeler.label([*files, b""]).confidence, atol=1e-5)


def test_many_middling_images_are_not_taken_for_large_ones(model, connect, labeler, images, encode):
    files = [encode(np.kron(one, np.ones((80, 80), "u1"))) for one in images[:70]]
    with Server(model, port=0) as server:
        assign = connect(server.address).Assign.future
        calls = [assign(pack_files(files[start:])) for start in (0, 40, 69)]
        got = np.concatenate([call.result().confidence for call in calls])
        assert not server._batcher.slow_lane.last_used
    wanted = labeler.label(files).confidence
    np.testing.assert_allclose(got, [*wanted, *wanted[40:], wanted[69]], atol=1e-5)


def test_a_probe_that_sends_nothing_is_ended(model, dial, monkeypatch):
    monkeypatch.setattr(arrivals, "ANONYMOUS_SECONDS", 0.1)
    done = threading.Event()
    with Server(model, port=0) as server:
        call = dial(server.address).stream_unary(CHECK).future(iter(done.wait, True))
        assert "did not come" in call.details()
        done.set()


def test_huge_files_stop_with_their_caller_and_hold_nothing_up(
    model, serving, connect, dial, request_for, large_png, until
):
    process, address = serving(model)
    stub, times = connect(address), psutil.Process(process.pid).cpu_times

    def seconds_used_in_a_moment():
        before = sum(times()[:2])
        time.sleep(0.5)
        return sum(times()[:2]) - before

    many = stub.Assign.future(pack_files([large_png] * 250))  # a minute's work
    until(lambda: seconds_used_in_a_moment() > 0.1)
    assert stub.Assign(request_for([0])).cluster
    assert not many.done()
    many.cancel()
    deadline = time.monotonic() + 15
    until(lambda: seconds_used_in_a_moment() < 0.03)
    assert time.monotonic() < deadline

    watch = health_pb2_grpc.HealthStub(dial(address)).Watch(health_pb2.HealthCheckRequest())
    assert next(watch).status == health_pb2.HealthCheckResponse.SERVING
    done = threading.Event()
    idle = stub.AssignStream(request_for([0]) for wait in (bool, done.wait) if not wait())
    next(idle)
    process.send_signal(signal.SIGTERM)
    assert [one.status for one in watch] == [health_pb2.HealthCheckResponse.NOT_SERVING]
    assert (idle.code().name, process.wait(15)) == ("UNAVAILABLE", 0)  # well within the grace
    done.set()


def test_both_ends_notice_a_peer_that_has_vanished(model, images, until, monkeypatch):
    monkeypatch.setattr(access, "PING_SECONDS", 1)
    monkeypatch.setattr(access, "PING_TIMEOUT_SECONDS", 0.5)
    is_cut, closed = threading.Event(), []

    def carry(source, target):
        with suppress(OSError):
            while data := source.recv(65536):
                if not is_cut.is_set():
                    target.sendall(data)
        closed.append(source)

    def frames():
        yield images[0]
        until(lambda: len(closed) == 2)

    with Server(model, port=0) as server, socket.create_server(("127.0.0.1", 0)) as relay:

        def connect_through():
            near, far = relay.accept()[0], socket.create_connection(("127.0.0.1", server.port))
            with near, far:
                back = threading.Thread(target=carry, args=(far, near))
                back.start()
                carry(near, far)
                back.join()

        threading.Thread(target=connect_through, daemon=True).start()
        with Client(f"127.0.0.1:{relay.getsockname()[1]}") as client:
            feed = client.feed(frames())
            next(feed)
            is_cut.set()
            with pytest.raises(ServerError, match="Cannot reach"):
                next(feed)
            until(lambda: len(closed) == 2)
