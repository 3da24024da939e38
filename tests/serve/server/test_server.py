import itertools
import signal
import socket
import time
from concurrent.futures import ThreadPoolExecutor
from urllib.request import ProxyHandler, build_opener

import grpc
import numpy as np
import pytest
from grpc_health.v1 import health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha.proto_reflection_descriptor_database import (
    ProtoReflectionDescriptorDatabase,
)
from prometheus_client.parser import text_string_to_metric_families

from dcspc.core.errors import ServerError
from dcspc.protos import labeler_pb2 as pb
from dcspc.serve import Client, Limits, Server


def code_of(call):
    with pytest.raises(grpc.RpcError) as failure:
        call()
    return failure.value.code().name


def metrics_of(server):
    with build_opener(ProxyHandler({})).open(f"http://127.0.0.1:{server.metrics_port}") as page:
        families = text_string_to_metric_families(page.read().decode())
        return {(one.name, *one.labels.values()): one.value for f in families for one in f.samples}


def test_one_bad_image_gets_its_own_error(server, connect, images, expected, encode, folder):
    path = bytes(folder / "0/000.png")  # a path is only bytes that are not an image
    files = pb.Images(files=pb.Files(contents=[encode(images[0]), path, encode(images[1])]))
    reply = connect(server.address).Assign(pb.AssignRequest(views=[files]))
    assert reply.cluster == [expected.cluster[0], -1, expected.cluster[1]]
    assert [bool(error) for error in reply.error] == [False, True, False]
    assert reply.model_id == expected.model_id


def test_embed_and_describe(server, connect, request_for, expected):
    stub = connect(server.address)
    vectors = stub.Embed(pb.EmbedRequest(views=request_for([0, 1]).views)).embeddings
    got = np.frombuffer(vectors.data, "<f4").reshape(2, vectors.size)
    np.testing.assert_allclose(got, expected.embedding[:2], atol=1e-5)
    described = stub.Describe(pb.DescribeRequest())
    assert (described.n_clusters, described.views[0].embedding_size) == (3, vectors.size)


def test_many_callers_get_their_own_labels(server, connect, request_for, expected):
    stub = connect(server.address)
    asked = [np.random.default_rng(seed).integers(0, 500, seed % 90) for seed in range(200)]
    with ThreadPoolExecutor(16) as pool:
        replies = pool.map(lambda rows: stub.Assign(request_for(rows)), asked)
        for rows, reply in zip(asked, replies, strict=True):
            np.testing.assert_allclose(reply.confidence, expected.confidence[rows], atol=1e-4)


def test_waiting_requests_share_a_batch_and_dead_ones_are_dropped(
    model, connect, request_for, held, until
):
    with Server(model, port=0, threads=1, metrics_port=0) as server:
        assign = connect(server.address).Assign
        calls = [assign.future(request_for([0]))]
        until(lambda: held.batches)
        calls += [assign.future(request_for([row])) for row in range(5)]
        cancelled = assign.future(request_for(slice(20)))
        until(lambda: metrics_of(server)["dcspc_queued_images",] == 26)
        cancelled.cancel()
        assert code_of(lambda: assign(request_for(slice(30)), timeout=0.3)) == "DEADLINE_EXCEEDED"
        until(lambda: metrics_of(server).get(("dcspc_errors_total", "CANCELLED", "Assign")) == 2)
        held.set()
        assert all(call.result().cluster for call in calls)
        until(lambda: metrics_of(server)["dcspc_queued_bytes",] == 0)
    assert held.batches == [1, 5]


def test_limits_refuse_at_once(model, connect, request_for, held, until, encode):
    limits = Limits(message_bytes=20_000, images=100, pixels=1000, queued_bytes=100_000)
    with Server(model, port=0, limits=limits) as server:
        assign = connect(server.address).Assign
        assert code_of(lambda: assign(request_for(slice(101)))) == "RESOURCE_EXHAUSTED"
        large = pb.Images(files=pb.Files(contents=[bytes(30_000)]))
        assert code_of(lambda: assign(pb.AssignRequest(views=[large]))) == "RESOURCE_EXHAUSTED"
        first = assign.future(request_for(slice(60)))
        until(lambda: held.batches)
        assert code_of(lambda: assign(request_for(slice(60)))) == "RESOURCE_EXHAUSTED"
        held.set()
        assert len(first.result().cluster) == 60
        with Client(server.address) as client:
            assert (
                "limit of 1,000 pixels" in client.label([encode(np.zeros((40, 40), "u1"))]).error[0]
            )


def test_a_stream_answers_in_order_until_a_bad_message(server, connect, request_for, expected):
    requests = [*(request_for([row]) for row in range(300)), pb.AssignRequest()]
    replies = connect(server.address).AssignStream(iter(requests))
    assert [reply.cluster[0] for reply in itertools.islice(replies, 300)] == list(
        expected.cluster[:300]
    )
    assert code_of(lambda: next(replies)) == "INVALID_ARGUMENT"


def test_a_stream_holds_its_sender_back(model, connect, request_for, held, until):
    sent, request = itertools.count(), request_for(slice(500))
    seen = []

    def has_stalled():
        before = len(seen)
        time.sleep(0.5)
        return 0 < before == len(seen)

    with Server(model, port=0, metrics_port=0) as server:
        replies = connect(server.address).AssignStream(seen.append(n) or request for n in sent)
        until(has_stalled)
        assert metrics_of(server)["dcspc_queued_bytes",] < 10 * 2**20
        replies.cancel()
        held.set()
        until(lambda: metrics_of(server)["dcspc_queued_bytes",] == 0)


def test_health_and_reflection(server):
    with grpc.insecure_channel(server.address) as channel:
        for service in ("", "dcspc.v1.Labeler"):
            reply = health_pb2_grpc.HealthStub(channel).Check(
                health_pb2.HealthCheckRequest(service=service)
            )
            assert reply.status == reply.SERVING
        listing = ProtoReflectionDescriptorDatabase(channel)
        assert "dcspc.v1.Labeler" in listing.get_services()
        assert listing.FindFileContainingSymbol("dcspc.v1.Labeler").service[0].name == "Labeler"


def test_metrics_count_clusters(model, images, expected):
    with Server(model, port=0, metrics_port=0) as server, Client(server.address) as client:
        client.label(images)
        client.label([b"damaged"])
        found = metrics_of(server)
    for cluster, count in enumerate(np.bincount(expected.cluster)):
        assert found["dcspc_images_total", str(cluster), expected.model_id] == count
    assert found["dcspc_outliers_total", expected.model_id] == expected.outlier.sum()
    assert found["dcspc_unreadable_images_total",] == 1
    assert found["dcspc_request_seconds_count", "Assign"] == found["dcspc_requests_total", "Assign"]


def test_a_busy_port_is_refused(server, model):
    with pytest.raises(ServerError, match="already in use"):
        Server(model, server.port).start()
    with (
        socket.create_server(("127.0.0.1", 0)) as taken,
        pytest.raises(ServerError, match="metrics"),
    ):
        Server(model, port=0, metrics_port=taken.getsockname()[1]).start()


def test_sigterm_finishes_the_work_in_flight(model, serving, connect, request_for, expected):
    process, address = serving(model)

    def requests():
        yield request_for([0])
        while "Stopping" not in process.stderr.readline():
            pass
        yield request_for([1])

    replies = connect(address).AssignStream(requests())
    clusters = [next(replies).cluster[0]]
    process.send_signal(signal.SIGTERM)
    assert clusters + [reply.cluster[0] for reply in replies] == list(expected.cluster[:2])
    assert process.wait(30) == 0
