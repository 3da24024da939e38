"""Encoders of other architectures, tiny and untrained, and torch's switches."""

import json
import shutil
import subprocess
import sys
from http.server import BaseHTTPRequestHandler, HTTPServer
from threading import Thread

import huggingface_hub
import numpy as np
import pytest
import torch
import transformers
from safetensors.torch import load_file, save_file

from dcspc.core.errors import InputError, ModelError
from dcspc.export import check_exportable, export_model, load_model, train_model
from dcspc.serve import Labeler
from dcspc.train import AutoCluster
from dcspc.train.clustering import neighbours
from dcspc.train.networks import encoder_files, frozen_graph
from dcspc.train.networks.kinds import encoder_from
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


def test_a_timeout_of_years_still_reaches_the_hub(monkeypatch, tmp_path):
    asked = []

    class EmptyHub(BaseHTTPRequestHandler):
        def do_HEAD(self):
            asked.append(self.path)
            self.send_error(404)

    with HTTPServer(("127.0.0.1", 0), EmptyHub) as hub:
        address = f"http://127.0.0.1:{hub.server_port}"
        settings = {
            "ENDPOINT": address,
            "HUGGINGFACE_CO_URL_TEMPLATE": address + "/{repo_id}/resolve/{revision}/{filename}",
            "HF_HUB_CACHE": str(tmp_path),
            "HF_HUB_OFFLINE": False,
            "HF_HUB_ETAG_TIMEOUT": 10**9,
        }
        for name, value in settings.items():
            monkeypatch.setattr(huggingface_hub.constants, name, value)
        Thread(target=hub.serve_forever, daemon=True).start()
        with pytest.raises(InputError, match="--encoder cae"):
            PretrainedEncoder.load(encoder_files.DEFAULT_NAME, None)
        hub.shutdown()
    assert asked[0].endswith("/config.json")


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


@pytest.fixture
def from_timm(tmp_path):
    def save(name, **arguments):
        import timm
        from timm.models._hub import save_for_hf

        torch.manual_seed(0)
        network = timm.create_model(name, **arguments)
        network.pretrained_cfg["input_size"] = (3, 32, 32)
        save_for_hf(network, tmp_path / name, model_args=arguments, safe_serialization=True)
        return str(tmp_path / name), network.eval()

    return save


SWIN = {"img_size": 32, "depths": [1, 1], "num_heads": [1, 1], "window_size": 2}


@pytest.mark.parametrize(
    ("name", "arguments"),
    [
        ("swin_tiny_patch4_window7_224", SWIN | {"embed_dim": 6}),
        ("swin_tiny_patch4_window7_224", SWIN | {"embed_dim": 2}),  # its map is 4 x 4 x 4
        ("resnet10t", {"channels": [4, 4, 4, 8]}),
    ],
)
def test_a_timm_model_is_pooled_as_timm_pools_it(from_timm, name, arguments):
    folder, network = from_timm(name, **arguments)
    encoder, images = PretrainedEncoder.load(folder, 32), torch.rand(2, 3, 32, 32)
    maps = network.forward_features((images - encoder.mean) / encoder.std)
    wanted = torch.nn.functional.normalize(network.forward_head(maps, pre_logits=True))
    torch.testing.assert_close(encoder.features(2 * images - 1), wanted)
    again = encoder_from(encoder.config, encoder.stored_weights())
    assert again.fingerprint() == encoder.fingerprint()


def test_a_timm_model_from_training_to_labels(from_timm, images, tmp_path):
    folder, _ = from_timm("swin_tiny_patch4_window7_224", **SWIN, embed_dim=6)
    estimator = AutoCluster(3, encoder=folder).fit(images[:60])
    export_model(estimator, tmp_path / "model")
    embedding = Labeler(tmp_path / "model").embed(images[:60])
    assert embedding.shape == (60, 12)
    np.testing.assert_allclose(embedding, estimator.fit_.outputs["embedding"], atol=2e-3)


@pytest.mark.parametrize("kind", ["dinov2", "vit", "clip", "siglip"])
def test_weights_are_stored_under_their_checkpoints_names(saved, kind):
    encoder = PretrainedEncoder.load(folder := saved(kind), None)
    published = {
        name.removeprefix("vision_model.") for name in load_file(f"{folder}/model.safetensors")
    }
    stored = encoder.stored_weights()
    assert {name.removeprefix("network.") for name in stored} - published == {
        "mean",
        "std",
        "centre",
    }
    assert encoder_from(encoder.config, stored).fingerprint() == encoder.fingerprint()


def test_a_checkpoint_that_lacks_a_used_weight_is_refused(saved):
    path = f"{saved('vit')}/model.safetensors"
    weights = load_file(path)
    save_file({name: one for name, one in weights.items() if "pooler" not in name}, path)
    PretrainedEncoder.load(path.rpartition("/")[0], None)
    save_file({name: one for name, one in weights.items() if "query" not in name}, path)
    with pytest.raises(InputError, match="lacks weights"):
        PretrainedEncoder.load(path.rpartition("/")[0], None)
