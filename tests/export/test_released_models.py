"""Model folders exactly as earlier releases wrote them, and the answers that those gave."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from safetensors.numpy import load_file

from dcspc.core.errors import InputError
from dcspc.export import export_model, train_model
from dcspc.serve import Labeler
from dcspc.train import KMeans, checkpoint_names
from dcspc.train.networks import pretrained

RELEASED = Path(__file__).parents[1] / "released"
ANSWERS = json.loads((RELEASED / "answers.json").read_text())


def of_every_kind(images, tiff):
    """What format 3 reads in another way."""
    one, other, third = images[:3]
    return [
        one.astype(np.uint16) * 16,
        other.astype(np.uint16) // 8,
        third / 255,
        np.dstack([one, other, third, 255 - one // 2]),
        np.dstack([one, other, third, third]) / 255,
        np.dstack([one, other, third, one * 0 + 255]).astype(np.uint16) * 16,
        tiff(images[:5], photometric="minisblack"),
        tiff(images[1:4], imagej=True, metadata={"axes": "CYX"}),
        tiff(third.astype(np.int16) * 16),
        tiff(np.dstack([one, other, third, one]), photometric="rgb", extrasamples=["unspecified"]),
        np.pad(one // 2 + 127, ((4, 4), (0, 0))),
    ]


def inputs_for(name, images, tiff, graph):
    features = images[:12].reshape(12, 64)
    return {
        "format-1-deep": of_every_kind(images, tiff),
        "format-2-vectors": features,
        "format-2-views": {"front": [*images[:11], None], "text": [None, *features[1:]]},
        "format-3-graph": graph[0],
    }.get(name, images[:12])


@pytest.mark.parametrize("name", ANSWERS)
def test_a_released_model_answers_and_exports_as_it_did(name, images, tiff, graph, tmp_path):
    wanted, inputs = ANSWERS[name], inputs_for(name, images, tiff, graph)
    again = export_model(RELEASED / name, tmp_path / "again", inputs)
    assert (again.model_id, again.names[0]) == (wanted["model_id"], "first")
    assert name.startswith(f"format-{again.format_version}")
    manifest = Labeler(RELEASED / name).manifest
    assert manifest.revision == wanted["revision"]
    assert manifest.to_bytes() == (RELEASED / name / "manifest.json").read_bytes()
    for folder in (RELEASED / name, tmp_path / "again"):
        labels = Labeler(folder).label(inputs)
        assert labels.cluster.tolist() == wanted["cluster"]
        for column in wanted.keys() & {"confidence", "outlier_score"}:
            np.testing.assert_allclose(getattr(labels, column), wanted[column], atol=1e-3)


@pytest.mark.parametrize("name", ["format-3-dinov2", "format-3-dinov2-renamed"])
def test_a_model_from_any_release_of_transformers_is_replaced_with_its_names(
    name, images, tmp_path
):
    """The first has the inner names of transformers 5.0.0, and the second those of 5.27."""
    model = shutil.copytree(RELEASED / name, tmp_path / "model")
    labels = Labeler(model).label(images)
    surest = [
        np.flatnonzero(labels.cluster == one)[labels.confidence[labels.cluster == one].argmax()]
        for one in range(3)
    ]
    training = train_model(KMeans(3), images[surest], model, replace=True)
    assert (training.matching.kept, training.manifest.names[0]) == (3, "first")


def test_inner_names_of_another_release_become_the_checkpoints():
    def names(model):
        weights = load_file(RELEASED / model / "weights.safetensors")
        return {name.removeprefix("encoder.network.") for name in weights}

    renamed = map(checkpoint_names._checkpoint_name, names("format-3-dinov2-renamed"))
    assert set(renamed) == names("format-3-dinov2") != names("format-3-dinov2-renamed")


def test_an_encoder_that_cannot_be_rebuilt_is_refused_before_the_fit(images, tmp_path, monkeypatch):
    model = shutil.copytree(RELEASED / "format-3-dinov2", tmp_path / "model")
    monkeypatch.setattr(pretrained, "from_checkpoint", lambda *_: 1 / 0)
    with pytest.raises(InputError, match=r"transformers==5\.0\.0"):
        train_model(estimator := KMeans(3), images, model, replace=True)
    assert not hasattr(estimator, "fit_")
