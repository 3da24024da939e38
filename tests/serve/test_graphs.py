import asyncio
from concurrent.futures import ThreadPoolExecutor

import grpc
import numpy as np
import pytest
import tritonclient.grpc as triton

from dcspc.core.errors import InputError, LimitError
from dcspc.protos import labeler_pb2 as pb
from dcspc.protos.labeler_pb2_grpc import LabelerStub
from dcspc.serve import AsyncClient, Client, Labeler, Server, diagnose
from dcspc.serve.wire.limits import Limits


@pytest.fixture(scope="module")
def local(graph_models):
    return Labeler(graph_models["auto"])


@pytest.fixture(scope="module")
def address(graph_models):
    with Server(graph_models["auto"], port=0, limits=Limits(images=16, message_bytes=2**18)) as one:
        yield one.address


def test_order_repeats_directions_and_loops_change_nothing(local, graph):
    arrays, random = graph[0], np.random.default_rng(0)
    order = random.permutation(300)
    edges = np.argsort(order)[arrays["edges0"]]
    edges = random.permutation(np.r_[edges[:, ::-1], edges[:50], [[7, 7]]])
    found = local.label({"features": arrays["features"][order], "edges0": edges}, embeddings=True)
    wanted = local.label(arrays, embeddings=True)
    np.testing.assert_array_equal(found.cluster, wanted.cluster[order])
    np.testing.assert_allclose(found.embedding, wanted.embedding[order], atol=1e-5)


def test_a_node_without_edges_gets_a_label(local, graph, address):
    features = graph[0]["features"]
    alone = local.label({"features": features, "edges0": []}).cluster
    assert np.mean(alone == local.label(graph[0]).cluster) > 0.7
    with Client(address) as client:
        assert [one.cluster[0] for one in client.feed(features[:5])] == alone[:5].tolist()


def test_a_client_sends_a_graph_whole_and_callers_do_not_mix(local, graph, address, monkeypatch):
    monkeypatch.setattr("dcspc.serve.server.spreaders.LARGE_FROM", 270_000)  # some of these are
    damaged = graph[0] | {"features": np.where(np.eye(300, 90), np.nan, graph[0]["features"])}
    graphs = [graph[0], damaged, graph[0] | {"edges0": graph[0]["edges1"]}] * 2
    with Client(address) as client, ThreadPoolExecutor(6) as callers:
        for found, one in zip(callers.map(client.label, graphs), graphs, strict=True):
            wanted = local.label(one)
            assert (found.cluster.tolist(), found.error) == (wanted.cluster.tolist(), wanted.error)
        (rest,) = client.stream(graph[0], start=290)
    assert rest.cluster.tolist() == local.label(graph[0]).cluster[290:].tolist()

    async def embedded():
        async with AsyncClient(address) as client:
            return await client.embed(graph[0])

    np.testing.assert_allclose(asyncio.run(embedded()), local.embed(graph[0]), atol=1e-5)


def test_a_graph_that_no_request_holds_is_refused(graph, address):
    with Client(address) as client, pytest.raises(LimitError, match="travels in one request"):
        client.label({"features": np.zeros((2000, 90)), "edges0": [(0, 1)]})


@pytest.mark.parametrize(
    ("edges", "message"),
    [
        (
            pb.Edges(data=np.array([0, 1, 1, 2], "<u4").tobytes()),
            "edges0, row 1: there is no node 2",
        ),
        (pb.Edges(data=b"123"), "pairs of uint32"),
        (pb.Edges(name="cites"), "no edges called 'cites'"),
    ],
)
def test_the_server_refuses_bad_edges(address, edges, message):
    nodes = pb.Images(vectors=pb.Vectors(data=bytes(2 * 90 * 4), size=90))
    with grpc.insecure_channel(address) as channel, pytest.raises(grpc.RpcError) as refusal:
        LabelerStub(channel).Assign(pb.AssignRequest(views=[nodes], edges=[edges]))
    assert refusal.value.code() == grpc.StatusCode.INVALID_ARGUMENT
    assert message in refusal.value.details()


def test_the_server_counts_the_nodes_itself(address):
    nodes = pb.Images(vectors=pb.Vectors(data=bytes(600 * 90 * 4), size=90))
    with grpc.insecure_channel(address) as channel, pytest.raises(grpc.RpcError) as refusal:
        LabelerStub(channel).Embed(pb.EmbedRequest(views=[nodes]))
    assert "600 nodes; the limit is 512" in refusal.value.details()


def test_the_inference_protocol_takes_edges(local, graph, address):
    with triton.InferenceServerClient(address) as client:
        name, inputs = "auto", []
        for one in client.get_model_metadata(name).inputs:
            values = graph[0][one.name].astype("f4" if one.datatype == "FP32" else "i8")
            inputs.append(triton.InferInput(one.name, values.shape, one.datatype))
            inputs[-1].set_data_from_numpy(values)
        found = client.infer(name, inputs).as_numpy("cluster")
    np.testing.assert_array_equal(found, local.label(graph[0]).cluster)


def test_other_input_is_named_as_such(local, graph, graph_models, monkeypatch):
    with pytest.raises(InputError, match="no edges called 'edges2'"):
        local.label(graph[0] | {"edges2": [(0, 1)]})
    with pytest.raises(InputError, match="90 features, not 33"):
        local.label(np.zeros((2, 33)))
    monkeypatch.setattr("dcspc.serve.local.doctor.TIMING_SECONDS", 0.01)
    assert diagnose(graph_models["auto"], graph[0]).agreement == 1


def test_sets_of_edges_are_matched_or_refused(local, graph, address):
    features, useful, chance = graph[0].values()
    wanted = local.label(graph[0]).cluster
    with Client(address) as client:
        for labeling in (local, client):
            for sets in ({"edges0": chance, "edges1": useful}, {"edges1": useful}):
                found = labeling.label({"features": features} | sets).cluster
                np.testing.assert_array_equal(found, wanted)
            for sets in ({}, {"edges0": chance}, {"edges1": chance}):
                with pytest.raises(InputError, match="lacks edges0"):
                    labeling.label({"features": features} | sets)


@pytest.mark.parametrize("count", [8, 30, 150])
def test_a_part_of_the_graph_keeps_its_sets(local, graph, caplog, count):
    features, *sets = graph[0].values()
    useful, chance = (one[(one < count).all(1)] for one in sets)
    wanted = local.label({"features": features[:count], "edges0": useful, "edges1": chance})
    assert not caplog.text
    if count > 100:
        found = local.label({"features": features[:count], "edges1": useful, "edges0": chance})
        np.testing.assert_array_equal(found.cluster, wanted.cluster)


def test_files_of_edges_are_known_by_their_names(quick, graph, tmp_path, caplog):
    def given(count, *names):
        for name, edges in (("cites", graph[0]["edges0"]), ("chance", graph[0]["edges1"])):
            np.save(tmp_path / f"{name}.npy", edges[(edges < count).all(1)])
        files = {f"edges{at}": tmp_path / f"{name}.npy" for at, name in enumerate(names)}
        return {"features": graph[0]["features"][:count]} | files

    estimator = quick().fit(given(300, "cites", "chance"))
    assert "cites" not in estimator.fit_.model.spreading.preparation.model_dump_json()
    orders = [given(20, "cites", "chance"), given(20, "chance", "cites")]
    np.testing.assert_array_equal(*map(estimator.transform, orders))
    assert "files' names" in caplog.text
