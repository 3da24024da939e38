import shutil
from pathlib import Path

import numpy as np
import onnxruntime
import pytest

from dcspc.core.errors import InputError, ModelChangedError, ModelError
from dcspc.core.model.model_folder import read_manifest
from dcspc.export import export_model, load_model, train_model
from dcspc.review import Review
from dcspc.serve import Client, Labeler, Server
from dcspc.train import AutoCluster

RELEASED = Path(__file__).parents[1] / "released"


def arbitrary(count, rows=None):
    """Answers that no regression can follow."""
    names = np.random.default_rng(0).choice(["a", "b", "c"], count).tolist()
    return dict(zip(map(str, rows or range(count)), names, strict=True))


def assert_final(review, model, data, answers):
    shown, labels = review.labels(), Labeler(model).label(data)
    assert {one: labels.name[int(one)] for one in answers} == answers
    assert labels.name == shown.name
    np.testing.assert_array_equal(labels.cluster, shown.cluster)
    np.testing.assert_allclose(labels.confidence, shown.confidence, atol=2e-3)
    assert Review(model, data).labels().name == shown.name


def test_every_path_gives_each_answer(own_model, images):
    near = images.copy()
    near[1] = near[0]
    near[1, 4, 4] ^= 1
    review, answers = Review(own_model, near), arbitrary(150) | {"0": "a", "1": "b"}
    review.answer(answers)
    assert not review.is_saved
    manifest = review.save()
    assert review.is_saved
    assert_final(review, own_model, near, answers)
    pixels = manifest.views[0].preparation.prepare_all(near)[0]
    session = onnxruntime.InferenceSession(own_model / "model.onnx")
    for row, name in answers.items():
        (cluster,) = session.run(["cluster"], {"images": pixels[int(row), None]})[0]
        assert manifest.names[cluster] == name
    with Server(own_model, port=0) as server, Client(server.address) as client:
        assert client.label(near).name == review.labels().name


def test_only_answers_that_would_be_overruled_are_pinned(named, images, truth):
    review = Review(named, images)
    review.answer(dict(enumerate(truth)) | {0: "seven"})
    assert review.save().views[0].head["n_pins"] < 5


def test_a_frozen_encoder(tiny_encoder, images, tmp_path):
    train_model(AutoCluster(3, encoder=tiny_encoder), images, model := tmp_path / "model")
    review = Review(model, images)
    for count in (20, 100):
        review.answer(arbitrary(count))
        review.save()
    assert_final(review, model, images, arbitrary(100))
    assert Labeler(model, feature_store=False).label(images).name == review.labels().name


def test_several_views(view_models, views, tmp_path):
    model = shutil.copytree(view_models["auto"], tmp_path / "model")
    review = Review(model, views)
    review.answer(arbitrary(60))
    review.save()
    assert_final(review, model, views, arbitrary(60))


@pytest.mark.parametrize("name", sorted(one.name for one in RELEASED.glob("format-*/")))
def test_a_released_model(name, graph, tmp_path):
    model = shutil.copytree(RELEASED / name, tmp_path / "model")
    random, intake = np.random.default_rng(0), read_manifest(model).intake()
    data = {
        view: random.integers(0, 256, (40, *how.shape)).astype(how.dtype)
        for view, how in zip(intake.names, intake.preparations, strict=True)
    }
    if name == "format-3-graph":
        data = graph[0]
    if name == "format-1-deep":
        data = {view: np.uint16(one) * 16 for view, one in data.items()}
    review = Review(model, data)
    review.answer(arbitrary(12))
    assert review.save().format_version == 3
    assert_final(review, model, data, arbitrary(12))
    assert load_model(model).names == read_manifest(model).names


def test_undoing_all_gives_the_first_model_back(review, own_model, images, expected):
    review.answer(arbitrary(10))
    assert review.save().model_id != expected.model_id
    review = Review(own_model, images)
    review.undo()
    assert review.save().model_id == expected.model_id
    np.testing.assert_array_equal(Labeler(own_model).label(images).cluster, expected.cluster)


def test_another_folder_gets_the_answers_too(review, own_model, images, expected, tmp_path):
    review.answer(arbitrary(10))
    review.save(other := tmp_path / "other")
    assert read_manifest(own_model).model_id == expected.model_id
    assert Review(other, images).answers() == arbitrary(10)
    with pytest.raises(ModelError, match="already holds a model"):
        review.save(other)
    Review(other, images).answer({20: "only there"})
    review.save(other, replace=True)
    assert (tmp_path / "other.kept-1.answers").exists()


def test_a_model_without_its_answers_file_keeps_its_pins(review, images, tmp_path, caplog):
    review.answer(dict.fromkeys(range(1, 200), "usual") | {0: "odd"})
    review.save(shared := tmp_path / "shared")
    (tmp_path / "shared.answers").unlink()
    with pytest.raises(ModelError, match="none can be checked"):
        export_model(shared, tmp_path / "small", images, precision="fp16")
    review = Review(shared, images)
    assert "If you have their file" in caplog.text
    review.answer({300: "new"})
    assert review.labels().name[0] == "odd"


def test_a_lower_precision_is_kept_only_if_the_answers_hold(own_model, images, tmp_path):
    near = np.r_[images[:1], images]
    near[0, 4, 4] ^= 1
    review = Review(own_model, near)
    review.answer({0: "a", 1: "b"})
    review.save()
    with pytest.raises(ModelError, match="would lose their answers"):
        export_model(own_model, tmp_path / "small", near, precision="int8")
    review.answer({0: None, 1: None} | dict.fromkeys(review.next(1), "a"))
    review.save()
    export_model(own_model, tmp_path / "small", near, precision="int8")
    review = Review(tmp_path / "small", images)
    review.answer(arbitrary(30))
    assert review.save().precision == "int8"
    assert_final(review, tmp_path / "small", images, arbitrary(30))


def test_a_model_that_was_trained_meanwhile_is_not_written_over(review, own_model, quick, images):
    review.answer({0: "a"})
    train_model(quick("kmeans"), images, own_model, replace=True)
    for call in (review.save, lambda: review.name(0, "late")):
        with pytest.raises(ModelChangedError, match="answers are kept"):
            call()


def test_unreadable_files_keep_their_rows(own_model, images):
    review = Review(own_model, [b"damaged", *images[:50]])
    review.answer({1: "a"})
    assert review.labels().cluster[0] == -1
    assert "0" not in review.next(100)
    with pytest.raises(InputError, match="0 cannot be read"):
        review.answer({0: "a"})
    assert sum(review.save().cluster_sizes) == 50
