"""Encoders of other architectures, tiny and untrained, and torch's switches."""

import json
import shutil
import subprocess
import sys

import huggingface_hub
import numpy as np
import pytest
import torch
import transformers

from dcspc.core.errors import InputError, ModelError
from dcspc.export import check_exportable, export_model, load_model, train_model
from dcspc.serve import Labeler
from dcspc.train import AutoCluster
from dcspc.train.clustering import neighbours
from dcspc.train.networks import encoder_files, frozen_graph
from dcspc.train.networks.pretrained import PretrainedEncoder

SIZES = {
    "hidden_size": 16,
    "intermediate_size": 16,
    "num_hidden_layers": 1,
    "num_attention_heads": 2,
}
VISION = SIZES | {"image_size": 16, "patch_size": 4}


@pytest.fixture
def saved(tmp_path):
    def save(kind):
        both = {"vision_config": VISION, "text_config": SIZES}
        config = transformers.AutoConfig.for_model(kind, **both if "lip" in kind else VISION)
        torch.manual_seed(0)
        transformers.AutoModel.from_config(config).save_pretrained(tmp_path / kind)
        usage = {"size": {"height": 16}, "image_mean": [0.5] * 3, "image_std": [0.25] * 3}
        (tmp_path / kind / "processor_config.json").write_text(
            json.dumps({"image_processor": usage})
        )
        return str(tmp_path / kind)

    return save


@pytest.mark.parametrize("kind", ["clip", "siglip", "vit_mae"])
def test_from_training_to_labels(saved, images, tmp_path, kind):
    estimator = AutoCluster(3, encoder=saved(kind)).fit(images[:90])
    export_model(estimator, tmp_path / "model")
    embedding = Labeler(tmp_path / "model").embed(images[:90])
    np.testing.assert_allclose(embedding, estimator.fit_.outputs["embedding"], atol=2e-3)
    encoder = load_model(tmp_path / "model").views[0].encoder
    assert (encoder.mean.unique().tolist(), encoder.std.unique().tolist()) == ([0.5], [0.25])
    assert not encoder.config["network"].get("mask_ratio")


def test_what_cannot_be_exported_is_refused_before_training(saved, folder, tmp_path, monkeypatch):
    estimator = AutoCluster(3, encoder=saved("vit"))
    check_exportable(estimator)
    with monkeypatch.context() as patch:
        patch.setattr(frozen_graph, "LARGEST_GRAPH", 1000)
        with pytest.raises(ModelError, match="2 GiB"):
            check_exportable(estimator)
    monkeypatch.setenv("DCSPC_CACHE", str(tmp_path / "cache"))  # without the graph from above
    features = PretrainedEncoder.features  # ONNX has no singular values
    monkeypatch.setattr(
        PretrainedEncoder,
        "features",
        lambda self, x: features(self, x) * torch.linalg.svdvals(x).mean(),
    )
    with pytest.raises(ModelError, match="nothing was trained"):
        train_model(estimator, folder, tmp_path / "model")
    assert not hasattr(estimator, "labels_")
    clusters = estimator.fit(folder).labels_  # in torch, for use in Python alone
    np.testing.assert_array_equal(estimator.predict(folder), clusters)


def test_messages_name_the_cause(saved, tiny_encoder, images, tmp_path, monkeypatch, capsys):
    with pytest.raises(InputError, match="--size 16"):
        PretrainedEncoder.load(saved("vit"), 32)
    bare = shutil.copytree(tiny_encoder, tmp_path / "bare")
    (bare / "preprocessor_config.json").unlink()
    AutoCluster(2, encoder=str(bare), size=28, verbose=True).fit(images[:20])
    assert "ImageNet's mean is used" in capsys.readouterr().err
    timm = {"mean": [0.5] * 3, "std": [0.5] * 3, "input_size": [3, 160, 160]}
    (bare / "config.json").write_text(
        json.dumps({"architecture": "resnet18", "pretrained_cfg": timm})
    )
    monkeypatch.setattr(encoder_files, "find_spec", lambda name: None)
    with pytest.raises(InputError, match="pip install timm"):
        PretrainedEncoder.load(str(bare), None)


def test_the_default_encoder_is_pinned(tiny_encoder, monkeypatch):
    asked = set()
    for call, path in (("snapshot_download", ""), ("hf_hub_download", "/config.json")):
        monkeypatch.setattr(
            huggingface_hub,
            call,
            lambda name, *_, revision, path=path, **__: (
                asked.add((name, revision)) or tiny_encoder + path
            ),
        )
    for name in (encoder_files.DEFAULT_NAME, "some/other@v2"):
        PretrainedEncoder.load(name, None)
    assert asked == {
        ("facebook/dinov2-small", encoder_files.DEFAULT_REVISION),
        ("some/other", "v2"),
    }


def test_a_programs_own_tf32_switches_are_set_aside_and_put_back(images, tmp_path):
    np.save(tmp_path / "images.npy", images[:60])
    script = """
import sys, torch
from dcspc.export import export_model
from dcspc.train import METHODS
from dcspc.train.networks.head import Head
conv, matmul = torch.backends.cudnn.conv, torch.backends.cuda.matmul
matmul.fp32_precision, torch.backends.cudnn.rnn.fp32_precision = "tf32", "ieee"
estimator, forward, seen = METHODS["kmeans"](3).fit("images.npy"), Head.forward, set()
Head.forward = lambda *of: seen.add((conv.fp32_precision, matmul.fp32_precision)) or forward(*of)
estimator.predict("images.npy"), estimator.transform("images.npy")
Head.forward = forward
export_model(estimator, "model")
print(*seen, conv.fp32_precision, matmul.fp32_precision, torch.backends.cudnn.rnn.fp32_precision)
print("faiss" in sys.modules)
"""
    printed = subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path, text=True)
    assert printed.splitlines() == ["('ieee', 'ieee') tf32 tf32 ieee", "False"]


def test_neighbours_far_from_zero_are_exact():
    points = np.random.default_rng(0).normal(size=(300, 5)).astype("f4") + 1000
    distances = np.linalg.norm(points[:, None].astype(float) - points, axis=2)
    assert (neighbours.nearest_neighbours(points, 4) == distances.argsort(1)[:, 1:5]).mean() > 0.999
