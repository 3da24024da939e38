import json

import grpc
import numpy as np
import onnxruntime
import pytest
import tritonclient.grpc as triton

from dcspc.core.errors import InputError
from dcspc.core.sources.reader import open_data
from dcspc.protos import labeler_pb2 as pb
from dcspc.serve import Client, Labeler, Server, diagnose, label_to_files


@pytest.fixture(scope="module")
def both(view_models):
    with Server(view_models["auto"], port=0) as server, Client(server.address) as client:
        yield Labeler(view_models["auto"]), client, server.address


@pytest.fixture(scope="module")
def wanted(both, views):
    return both[0].label(views, embeddings=True)


def test_a_label_does_not_depend_on_its_batch(both, views, wanted):
    samples = open_data(views).take(range(538))
    rows = np.random.default_rng(0).permutation(538)[:70]
    for labeling in both[:2]:
        together = labeling.label([samples[row] for row in rows], embeddings=True)
        alone = [labeling.label([samples[row]]) for row in rows]
        assert [one.cluster[0] for one in alone] == together.cluster.tolist()
        np.testing.assert_array_equal(together.cluster, wanted.cluster[rows])
        np.testing.assert_allclose([one.confidence[0] for one in alone], together.confidence, 1e-4)
        np.testing.assert_allclose(together.embedding, wanted.embedding[rows], atol=1e-5)
    fed = [labels.cluster[0] for labels in both[1].feed(samples[:20])]
    assert fed == wanted.cluster[:20].tolist()


def test_one_view_alone_is_its_own_graph(both, views, view_models):
    graph = onnxruntime.InferenceSession(
        view_models["auto"] / "model-1.onnx", providers=["CPUExecutionProvider"]
    )
    scores, codes = graph.run(["confidence", "embedding"], {"features": np.float32(views["text"])})
    for labeling, name in zip(both[:2], ("text", "view1"), strict=True):
        labels = labeling.label({name: views["text"]}, embeddings=True)
        np.testing.assert_allclose(labels.confidence, scores, 1e-4)
        np.testing.assert_allclose(labels.embedding[:, 33:], codes, atol=1e-5)
        assert np.isnan(labels.embedding[:, :33]).all()


def test_one_strange_view_makes_an_outlier(both, views):
    noise = np.random.default_rng(0).integers(0, 256, (20, 8, 8), np.uint8)
    assert both[0].label({"front": noise, "text": views["text"][:20]}).outlier.all()


def test_views_must_be_named_and_known(both, views):
    for labeling in both[:2]:
        with pytest.raises(InputError, match="Say which one this data is"):
            labeling.label(views["front"])
        with pytest.raises(InputError, match=r"'back', and the model's views are front, text"):
            labeling.label({"back": views["front"]})
        errors = labeling.label({"front": [b"damaged", None], "text": views["text"][:2]}).error
        assert [error[:6] for error in errors] == ["front:", ""]
        assert len(labeling.label([])) == 0


def test_files_and_vectors_in_one_request(both, views, wanted, connect, encode):
    has_front, has_text = views["present"][:10].T
    files = pb.Files(contents=[encode(image) for image in views["front"][:10][has_front]])
    text = views["text"][:10][has_text].astype("<f4")
    front = pb.Images(view="front", files=files, present=has_front.tolist())
    vectors = pb.Vectors(data=text.tobytes(), size=text.shape[1])
    sent = [pb.Images(view="text", vectors=vectors, present=has_text.tolist()), front]
    stub = connect(both[2])
    assert stub.Assign(pb.AssignRequest(views=sent)).cluster == wanted.cluster[:10].tolist()
    assert [one.vector_size for one in stub.Describe(pb.DescribeRequest()).views] == [0, 64]
    for unsound, cause in (
        ([], "no view"),
        ([front], "Sample 0 has no view"),
        ([front, front], "each once"),
        ([front, pb.Images(view="text", vectors=vectors)], "unequal numbers"),
        ([pb.Images(view="text", vectors=vectors, present=[True])], "marks 1 samples"),
        ([pb.Images(view="text", files=files)], "not files"),
        ([pb.Images(view="front", vectors=vectors)], "takes images"),
        ([pb.Images(view="text", vectors=pb.Vectors(data=b"abc", size=64))], "not float32"),
    ):
        with pytest.raises(grpc.RpcError, match=cause) as refusal:
            stub.Assign(pb.AssignRequest(views=unsound))
        assert refusal.value.code() == grpc.StatusCode.INVALID_ARGUMENT


def test_the_open_inference_protocol_takes_any_views(both, views, wanted):
    def infer(**arrays):
        kinds = {"front": "UINT8", "text": "FP32", "present": "BOOL"}
        inputs = [
            triton.InferInput(name, one.shape, kinds[name]).set_data_from_numpy(one)
            for name, one in arrays.items()
        ]
        return client.infer("auto", inputs)

    text = np.float32(views["text"])
    with triton.InferenceServerClient(both[2]) as client:
        described = client.get_model_metadata("auto")
        assert [one.name for one in described.inputs] == ["front", "text", "present"]
        reply = infer(text=text, present=views["present"], front=views["front"])
        np.testing.assert_allclose(reply.as_numpy("embedding"), wanted.embedding, atol=1e-5)
        np.testing.assert_array_equal(
            infer(text=text).as_numpy("cluster"), both[0].label({"text": text}).cluster
        )
        with pytest.raises(triton.InferenceServerException, match="not sent"):
            infer(text=text, present=views["present"])


def test_a_table_counts_missing_views_and_is_valid_json(both, views, tmp_path):
    summary = label_to_files(both[0], views, tmp_path / "a.jsonl", embeddings=True)
    assert "108 lack front. 108 lack text." in str(summary)
    first = json.loads((tmp_path / "a.jsonl").read_text().splitlines()[0])
    assert [one is None for one in first["embedding"]] == [True] * 33 + [False] * 33


def test_the_doctor_checks_every_view(view_models):
    assert diagnose(view_models["auto"]).agreement == 1
