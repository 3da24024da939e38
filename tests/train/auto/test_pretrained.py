import shutil

import numpy as np
import pytest
import torch
from PIL import Image
from sklearn.datasets import load_sample_images

from dcspc.core.annotations.scores import score
from dcspc.core.errors import InputError
from dcspc.export import checking, export_model, match_clusters
from dcspc.serve import Labeler
from dcspc.train import AutoCluster
from dcspc.train.networks.pretrained import PretrainedEncoder


@pytest.fixture
def encoded(monkeypatch):
    """How many images the encoder is given in each call."""
    counts, features = [], PretrainedEncoder.features
    monkeypatch.setattr(
        PretrainedEncoder,
        "features",
        lambda self, x: counts.append(x.shape[0]) or features(self, x),
    )
    return counts


def test_each_file_is_embedded_once(tiny_encoder, folder, images, tmp_path, encoded):
    data = shutil.copytree(folder, tmp_path / "data")

    def fit(k, run, **settings):
        encoded.clear()
        AutoCluster(k, encoder=tiny_encoder, run_dir=tmp_path / run, **settings).fit(data)
        return sum(encoded) - 1  # loading tries one blank image

    assert fit(3, "a.run") == len(images)
    assert fit(4, "a.run") == fit(5, "b.run") == 0
    Image.fromarray(255 - images[0]).save(data / "0/000.png")
    assert fit(3, "a.run") == 1
    assert fit(3, "a.run", crop=True) == len(images)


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
    labeler = Labeler(tmp_path / "model")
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
    assert sum(encoded) == 1
