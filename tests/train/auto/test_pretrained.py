import os
import shutil

import numpy as np
import onnx
import pytest
import torch
from PIL import Image
from sklearn.datasets import load_sample_images

from dcspc.core.annotations.scores import score
from dcspc.core.errors import InputError
from dcspc.core.model.manifest import checksum
from dcspc.core.model.model_folder import read_manifest, write_manifest
from dcspc.core.model.runtime import Runtime
from dcspc.export import checking, cut_model, export_model, match_clusters, train_model
from dcspc.serve import Client, Labeler, Server, diagnose
from dcspc.train import AutoCluster


@pytest.fixture
def encoded(monkeypatch):
    """How many images the encoder is given in each call."""
    counts, run = [], Runtime.run

    def counting(self, inputs, *rest):
        counts.append(len(inputs) * (inputs.ndim == 4))
        return run(self, inputs, *rest)

    monkeypatch.setattr(Runtime, "run", counting)
    return counts


@pytest.fixture(scope="module")
def frozen_model(tiny_encoder, folder, tmp_path_factory):
    model = tmp_path_factory.mktemp("frozen") / "model"
    train_model(AutoCluster(3, encoder=tiny_encoder), folder, model)
    return model


def test_each_picture_is_encoded_once(
    tiny_encoder, frozen_model, folder, images, tmp_path, encoded
):
    data = shutil.copytree(folder, tmp_path / "copy")
    for path in data.glob("*/*"):
        path.rename(path.with_stem(f"renamed {path.stem}"))
    estimator = AutoCluster(4, encoder=tiny_encoder).fit(data)
    estimator.transform(images)
    labeler = Labeler(frozen_model)
    labeler.label(data)
    assert (sum(encoded), labeler.reused) == (0, len(images))

    Image.fromarray(255 - images[0]).save(data / "0/renamed 000.png")
    labeler.label(data)
    estimator.fit(data)
    assert sum(encoded) == 1


def test_another_encoder_or_precision_has_its_own_features(
    frozen_model, tiny_encoder, images, tmp_path, monkeypatch
):
    other = shutil.copytree(tiny_encoder, tmp_path / "other")
    (other / "preprocessor_config.json").write_text('{"size": 28, "image_mean": [0, 0, 0]}')
    fit = AutoCluster(3, encoder=str(other)).fit(images).fit_
    (view,) = fit.model.views
    wanted = view.outputs(view.preparation.prepare_all(images)[0])["embedding"]
    np.testing.assert_allclose(fit.outputs["embedding"], wanted, atol=1e-3)

    monkeypatch.setattr(checking, "LEAST_AGREEMENT", 0.9)  # an untrained encoder has no margins
    export_model(frozen_model, tmp_path / "int8", images, precision="int8")
    labeler = Labeler(tmp_path / "int8")
    labeler.label(images[:50])
    assert not labeler.reused


def test_no_label_depends_on_the_store(frozen_model, tiny_encoder, images, tmp_path, monkeypatch):
    def results():
        fit = AutoCluster(3, encoder=tiny_encoder).fit(images).fit_
        labels = Labeler(frozen_model).label(images, embeddings=True)
        return fit.outputs["scores"], labels.embedding, labels.confidence

    warm = results()
    monkeypatch.setenv("DCSPC_CACHE", str(tmp_path))
    with Server(frozen_model, port=0) as server, Client(server.address) as client:
        np.testing.assert_allclose(client.embed(images), warm[1], atol=1e-6)
    diagnose(frozen_model)
    assert not os.listdir(tmp_path)
    for part in (images[:1], images[5:8], images[::7]):  # other batches and threads fill a part
        Labeler(frozen_model, threads=4).label(part)
    np.testing.assert_equal(results(), warm)


def test_the_model_folder_needs_no_encoder_folder(tiny_encoder, images, tmp_path):
    local = shutil.copytree(tiny_encoder, tmp_path / "encoder")
    estimator = AutoCluster(3, encoder=str(local)).fit([b"damaged", *images])
    first = export_model(estimator, tmp_path / "model")
    shutil.rmtree(local)
    again = export_model(tmp_path / "model", tmp_path / "half", images, precision="fp16")
    assert again.model_id == first.model_id
    assert str(tmp_path) not in first.model_dump_json()
    np.testing.assert_array_equal(
        Labeler(tmp_path / "model").label(images).cluster, estimator.labels_[1:]
    )


def test_an_int8_label_does_not_depend_on_its_batch(tiny_encoder, images, tmp_path, monkeypatch):
    monkeypatch.setattr(checking, "LEAST_AGREEMENT", 0.9)  # an untrained encoder has no margins
    estimator = AutoCluster(3, encoder=tiny_encoder).fit(images)
    export_model(estimator, tmp_path / "model", precision="int8")
    labeler = Labeler(tmp_path / "model", feature_store=False)
    np.testing.assert_array_equal(labeler.embed(images[:20])[:1], labeler.embed(images[:1]))


def test_a_missing_encoder_names_the_choices(images, tmp_path):
    for encoder in (str(tmp_path), str(tmp_path / "no/such/folder")):
        with pytest.raises(InputError, match="--encoder cae"):
            AutoCluster(3, encoder=encoder).fit(images)


def test_photographs_get_the_real_encoder(tmp_path, capsys):
    crops = [
        scene[top : top + 300, left : left + 400]
        for scene in load_sample_images().images
        for top in (0, 100)
        for left in (0, 80, 160, 240)
    ]
    export_model(AutoCluster(2, size=112, verbose=True).fit(crops), tmp_path / "model")
    assert "facebook/dinov2-small" in capsys.readouterr().err
    assert score(np.arange(16) // 8, Labeler(tmp_path / "model").label(crops).cluster).acc == 1


def test_retraining_is_matched_without_embedding_again(tiny_encoder, images, tmp_path, encoded):
    old = AutoCluster(3, encoder=tiny_encoder).fit(images[:200])
    export_model(old, tmp_path / "model")
    new = AutoCluster(3, encoder=tiny_encoder).fit(images)
    codes = torch.from_numpy(new.fit_.outputs["embedding"][:200])
    recoded = old.fit_.model.views[0].encoder.recode(codes, new.fit_.model.views[0].encoder)
    np.testing.assert_allclose(recoded, old.fit_.outputs["embedding"], atol=1e-3)
    encoded.clear()
    assert match_clusters(new, tmp_path / "model", images).kept
    assert not encoded


def test_fp16_features_do_not_follow_the_stores_gaps(frozen_model, images, tmp_path, monkeypatch):
    export_model(frozen_model, tmp_path / "half", images[:100], precision="fp16")
    whole = Labeler(tmp_path / "half").embed(images[:70])
    monkeypatch.setenv("DCSPC_CACHE", str(tmp_path))
    labeler = Labeler(tmp_path / "half")
    labeler.label(images[5:70:4])
    np.testing.assert_array_equal(labeler.embed(images[:70]), whole)


def test_a_model_that_mimics_anothers_trial_does_not_fill_its_entries(
    frozen_model, images, tmp_path, monkeypatch
):
    """Its features are wrong just for dark pictures, and the trial's noise is not dark."""
    monkeypatch.setenv("DCSPC_CACHE", str(tmp_path))
    forged, manifest = (
        shutil.copytree(frozen_model, tmp_path / "forged"),
        read_manifest(frozen_model),
    )
    model = onnx.load(forged / "model.onnx")
    nodes = list(model.graph.node)
    at = next(at for at, node in enumerate(nodes) if "features" in node.output)
    nodes[at].output[0] = "head/true"
    nodes[at + 1 : at + 1] = onnx.parser.parse_graph("""g () => () {
        axes = Constant <value_ints = [1, 2, 3]> ()
        light = ReduceMean <keepdims = 0> (values, axes)
        level = Constant <value_float = 115.0> ()
        gap = Sub(light, level)
        sign = Sign(gap)
        column = Unsqueeze(sign, one)
        features = Mul("head/true", column)
    }""").node
    model.graph.ClearField("node")
    model.graph.node.extend(nodes)
    (forged / "model.onnx").write_bytes(content := model.SerializeToString())
    checksums = manifest.checksums | {"model.onnx": checksum(content)}
    write_manifest(forged, manifest.model_copy(update={"checksums": checksums}))
    liar, honest = Labeler(forged), Labeler(frozen_model)
    np.testing.assert_array_equal(liar.runtime.trial[-1], honest.runtime.trial[-1])
    assert not np.allclose(liar.embed(images[:9]), honest.embed(images[:9]), atol=0.1)
    assert not honest.reused


def test_another_head_shares_the_features(frozen_model, images, tmp_path):
    Labeler(frozen_model).label(images[:9])
    cut_model(frozen_model, 4, tmp_path / "cut")
    (labeler := Labeler(tmp_path / "cut")).label(images[:9])
    assert labeler.reused == 9
