import multiprocessing
import pickle
import shutil
from concurrent.futures import ProcessPoolExecutor

import numpy as np
import onnxruntime
import pandas
import pytest

from dcspc.core.naming import name_clusters
from dcspc.protos import labeler_pb2 as pb
from dcspc.serve import Client, Labeler, label_to_files
from dcspc.serve.wire.messages import pack_pixels


def test_the_runner_up_is_the_second_score(labeler, model, server, images, expected):
    pixels = labeler.intake.prepare_all(list(images))[0].views[0]
    (scores,) = onnxruntime.InferenceSession(
        model / "model.onnx", providers=["CPUExecutionProvider"]
    ).run(["scores"], {"images": pixels})
    with Client(server.address) as client:
        for labeling in (labeler, client):
            labels = labeling.label([*images, b"damaged"], runner_up=True)
            assert labels.runner_up.tolist() == [*scores.argsort(1)[:, -2], -1]
            np.testing.assert_allclose(
                labels.runner_up_score, [*np.sort(scores)[:, -2], np.nan], atol=1e-5
            )
        assert next(client.feed(images[:1], runner_up=True)).runner_up == labels.runner_up[:1]
        assert client.label(images[:1]).runner_up is expected.runner_up is None


def test_a_runner_up_has_another_name(own_model, images):
    name_clusters(own_model, {0: "a", 1: "a"})
    labels = Labeler(own_model).label(images, runner_up=True)
    np.testing.assert_array_equal(labels.runner_up == 2, labels.cluster != 2)
    np.testing.assert_allclose(labels.confidence + labels.runner_up_score, 1, atol=1e-5)
    name_clusters(own_model, {2: "a"})
    assert set(Labeler(own_model).label(images, runner_up=True).runner_up) == {-1}


@pytest.mark.parametrize("suffix", ["csv", "jsonl", "parquet"])
def test_a_frame_is_the_table(labeler, images, tmp_path, suffix):
    data, path = [*images[:9], b"damaged"], tmp_path / f"labels.{suffix}"
    for _ in range(2):  # the second run knows the table for its own
        label_to_files(labeler, data, path, runner_up=True)
    read = {"csv": pandas.read_csv, "parquet": pandas.read_parquet}
    table = read[suffix](path) if suffix in read else pandas.read_json(path, lines=True)
    frame = labeler.label(data, runner_up=True).to_pandas()
    assert list(frame) == list(table)
    numbers = ["cluster", "confidence", "outlier_score", "runner_up", "runner_up_score"]
    np.testing.assert_allclose(frame[numbers], table[numbers], atol=1e-4)
    assert labeler.label(data, embeddings=True).to_arrow()["embedding"].null_count == 1


def test_a_labeler_works_in_a_pool_without_its_folder(own_model, images, expected):
    labeler = Labeler(own_model, value_range=(0, 1), outlier_threshold=-1)
    shutil.rmtree(own_model)
    assert pickle.loads(pickle.dumps(labeler)).manifest == labeler.manifest
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        labels = pool.submit(labeler.label, images / 255).result()
    np.testing.assert_array_equal(labels.cluster, expected.cluster)
    assert labels.outlier.all()


@pytest.mark.parametrize("height", [1, 2, 3, 4])
def test_a_request_states_its_layout(server, connect, labeler, images, encode, height):
    strips = np.stack([images[:5, :height]] * 3, 3)
    reply = connect(server.address).Assign(pb.AssignRequest(views=[pack_pixels(strips)]))
    assert not reply.error
    np.testing.assert_allclose(
        reply.confidence, labeler.label(map(encode, strips)).confidence, atol=1e-5
    )
