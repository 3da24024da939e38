import copy

import numpy as np
import onnxruntime
import pytest

from dcspc.core.errors import ModelError
from dcspc.core.model.model_folder import read_manifest
from dcspc.core.naming import name_clusters
from dcspc.export import checking, export_model, exporter, match_clusters
from dcspc.export.graphs import whole_graph
from dcspc.serve import Client, Labeler, Server
from dcspc.train import METHODS


@pytest.mark.parametrize(
    "method",
    [name for name, one in METHODS.items() if one.views != "several" and one.edges != "always"],
)
def test_every_path_gives_one_answer(method, fitted, models, images, encode):
    labeler, wanted = Labeler(models[method]), fitted[method].predict(images)
    bare = onnxruntime.InferenceSession(
        models[method] / "model.onnx", providers=["CPUExecutionProvider"]
    )
    (pixels,) = labeler.intake.prepare_all(list(images))[0].views
    with Server(models[method], port=0) as server, Client(server.address) as client:
        for size in (1, 3, 65, len(images)):
            rows = np.random.default_rng(size).permutation(len(images))[:size]
            answers = [
                bare.run(["cluster"], {"images": pixels[rows]})[0],
                labeler.label(images[rows]).cluster,
                Labeler(models[method], threads=1).label(images[rows]).cluster,
                client.label(images[rows]).cluster,
                client.label([encode(image) for image in images[rows]]).cluster,
            ]
            np.testing.assert_array_equal(answers, [wanted[rows]] * len(answers))


def test_the_centroid_table_gives_the_same_clusters(model, expected):
    with np.load(model / "centroids.npz") as table:
        distances = np.linalg.norm(expected.embedding[:, None] - table["centroids"], axis=2)
        np.testing.assert_array_equal(table["cluster"][distances.argmin(1)], expected.cluster)


def test_the_graph_holds_no_source_path(model):
    assert b".py" not in (model / "model.onnx").read_bytes()[:20_000]


def test_a_graph_that_differs_from_torch_is_refused(fitted, model):
    view = copy.deepcopy(fitted["auto"].fit_.model.views[0])
    view.head.centroids += 0.1
    with pytest.raises(ModelError, match="differs from torch"):
        checking.check_against_torch(
            (model / "model.onnx").read_bytes(), view, fitted["auto"].fit_.checks[0]
        )


def test_outlier_scores_are_checked_closely(fitted, model, images):
    view, graph = (
        copy.deepcopy(fitted["auto"].fit_.model.views[0]),
        (model / "model.onnx").read_bytes(),
    )
    inputs = view.preparation.prepare_all(images)[0]
    view.head.outlier_distance *= 0.95
    with pytest.raises(ModelError, match="outlier_score differs"):
        checking.check_against_torch(graph, view, inputs)
    view.head.outlier_distance *= 0.5
    with pytest.raises(ModelError, match=r"100.0% of .* labels agree.*outlier marks"):
        checking.check_agreement(whole_graph(view), graph, "int8", inputs, (64, 64))


@pytest.mark.parametrize("precision", ["fp16", "int8"])
def test_a_smaller_export_keeps_the_labels_and_names(own_model, images, expected, precision):
    name_clusters(own_model, {1: "one"})
    size = (own_model / "model.onnx").stat().st_size
    manifest = export_model(own_model, own_model, images, precision=precision, replace=True)
    assert (manifest.model_id, manifest.names[1]) == (expected.model_id, "one")
    assert (own_model / "model.onnx").stat().st_size < 0.6 * size
    assert np.mean(Labeler(own_model).label(images).cluster == expected.cluster) >= 0.99


def test_a_smaller_export_that_disagrees_is_not_kept(own_model, images, monkeypatch):
    quantise = exporter.to_int8
    monkeypatch.setattr(exporter, "to_int8", lambda graph, pixels: quantise(graph, 0 * pixels))
    monkeypatch.setattr(checking, "LEAST_AGREEMENT", 1.0)
    noise = np.random.default_rng(0).integers(0, 256, (500, 8, 8), np.uint8)
    with pytest.raises(ModelError, match="agree with fp32"):
        export_model(own_model, own_model, noise, precision="int8", replace=True)
    assert read_manifest(own_model).precision == "fp32"


def test_a_retrained_model_keeps_ids_and_names(own_model, fitted, images, expected):
    name_clusters(own_model, dict(enumerate("abc")))
    estimator = copy.deepcopy(fitted["dcspc"])
    estimator.fit_.renumber([1, 2, 0])
    assert match_clusters(estimator, own_model, images).kept == 3
    assert np.mean(estimator.predict(images) == expected.cluster) > 0.9
    np.testing.assert_array_equal(estimator.labels_, estimator.predict(images))
    assert estimator.fit_.model.names == list("abc")


def test_clusters_with_no_match_are_named(own_model, quick, images, expected):
    name_clusters(own_model, dict(enumerate("abc")))
    remaining = images[expected.cluster != 0]
    estimator = quick(k=2).fit(remaining)
    matching = match_clusters(estimator, own_model, remaining)
    assert estimator.fit_.model.names == ["c", "b"]
    assert "Old cluster 2 matches too, and is now 0" in str(matching)
    assert "no match: 0 (a)" in str(matching)
