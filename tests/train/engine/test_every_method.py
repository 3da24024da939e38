import pickle

import numpy as np
import psutil
import pytest
import torch
from sklearn.base import clone
from sklearn.metrics.cluster import contingency_matrix

from dcspc.core.annotations.scores import score
from dcspc.core.errors import DeviceError, InputError, TrainingError
from dcspc.train import METHODS

ONE_VIEW = [
    name
    for name, method in METHODS.items()
    if method.views != "several" and method.edges != "always"
]
every_method = pytest.mark.parametrize("method", ONE_VIEW)


@every_method
def test_digits_are_told_apart(method, fitted, digits):
    assert score(digits[1], fitted[method].labels_).acc > 0.9
    assert fitted[method].quality_.has_structure


@every_method
def test_scikit_learns_rules_hold(method, fitted, images):
    estimator = fitted[method]
    assert clone(estimator).get_params() == estimator.get_params()
    np.testing.assert_array_equal(
        pickle.loads(pickle.dumps(estimator)).predict(images), estimator.labels_
    )
    np.testing.assert_allclose(estimator.predict_proba(images[:5]).sum(1), 1, rtol=1e-5)
    assert estimator.transform(images[:5]).shape == (5, estimator.cluster_centers_.shape[1])


@pytest.mark.parametrize(
    ("method", "stage"),
    [(method, "pretraining") for method in ("auto", "sae")]
    + [(method, "fine-tuning") for method in ONE_VIEW if hasattr(METHODS[method], "epochs")],
)
def test_an_interrupted_fit_ends_as_an_unbroken_one(
    method, stage, quick, fitted, images, tmp_path, stop_in, capsys
):
    with stop_in(stage):
        quick(method, run_dir=tmp_path).fit(images)
    resumed = quick(method, run_dir=tmp_path, verbose=True).fit(images)
    assert f"Resuming {stage}" in capsys.readouterr().err
    np.testing.assert_array_equal(
        resumed.fit_.outputs["embedding"], fitted[method].fit_.outputs["embedding"]
    )


def test_pretraining_is_reused_only_when_all_that_shapes_it_is_the_same(
    quick, images, tmp_path, capsys
):
    images = images[:100]

    def is_reused(name, method, data=images, **changes):
        estimator = quick(method, run_dir=tmp_path / f"{name}.run", verbose=True, **changes)
        return estimator.fit(data), "Reusing pretraining" in capsys.readouterr().err

    assert not is_reused("first", "sae", k=5)[1]
    estimator, reused = is_reused("second", "idec")
    assert reused
    cold = quick("idec").fit(images)
    np.testing.assert_array_equal(estimator.transform(images), cold.transform(images))
    changes = [
        {},
        {"data": images[1:]},
        {"size": 6},
        {"random_state": 1},
        {"convolution": True},
        {"hidden_sizes": (32, 64)},
        {"code_size": 5},
        {"augment": True},
        {"batch_size": 32},
        {"pretrain_learning_rate": 2e-3},
    ]
    for index, change in enumerate(changes):
        assert not is_reused(index, "sae", pretrain_epochs=1, **change)[1], change


def test_each_ablation_switch_changes_the_model(quick, images):
    def codes(method, **switches):
        return quick(method, tolerance=0.0, **switches).fit(images).transform(images)

    dense = codes("dcspc", convolution=False)
    assert not np.allclose(dense, codes("dcspc", convolution=False, self_paced=False))
    without_decoder = codes("dcspc", convolution=False, keep_decoder=False)
    assert not np.allclose(dense, without_decoder)
    np.testing.assert_array_equal(without_decoder, codes("aspc", learning_rate=1e-3))


def test_ddc_finds_k_and_serves_it_with_several_centroids(quick, digits):
    estimator = quick("ddc", k=None, convolution=False).fit(digits[0])
    assert 3 <= estimator.n_clusters_ <= 6  # a digit may be written in two styles
    assert contingency_matrix(digits[1], estimator.labels_).max(0).sum() > 0.95 * len(digits[1])
    assert len(estimator.cluster_centers_) > 3 * estimator.n_clusters_


def test_changed_data_is_not_resumed(quick, images, tmp_path, capsys):
    quick("dcspc", run_dir=tmp_path).fit(images[:60])
    quick("dcspc", run_dir=tmp_path, verbose=True).fit(images[60:120])
    said = capsys.readouterr().err
    assert "starts afresh" in said
    assert "Resuming" not in said


@every_method
def test_colour_oblong_and_damaged_images_train(method, quick, images):
    tinted = [
        np.dstack([one, one // 2, 255 - one]).repeat(5, 0).repeat(9, 1) for one in images[:40]
    ]
    changes = {"auto": {"encoder": "cae"}, "kmeans": {}}
    brief = {"augment": True, "pretrain_epochs": 5, "epochs": 1, "pairs": [(1, 2, False)]}
    estimator = quick(method, **changes.get(method, brief | {"batch_size": 8}))
    estimator.fit([b"damaged", *tinted])
    assert estimator.fit_.model.views[0].preparation.shape == (18, 32, 3)
    assert estimator.labels_[0] == -1
    assert set(estimator.labels_[1:]) == {0, 1, 2}


@every_method
def test_too_few_different_images_is_a_clear_error(method, quick, images):
    with pytest.raises(InputError, match="3 clusters from 2 images"):
        quick(method).fit(images[:2])
    with pytest.raises(InputError, match="2 different images"):
        quick(method).fit(np.tile(images[:2], (20, 1, 1)))


def test_a_diverging_loss_is_a_clear_error(quick, images):
    with pytest.raises(TrainingError, match="learning rate"):
        quick("dcspc", pretrain_learning_rate=1e12).fit(images)


@pytest.mark.parametrize("bad", [{"k": 1}, {"k": "3"}, {"epochs": -1}, {"device": "tpu"}])
def test_a_bad_setting_fails_at_once(quick, images, bad):
    with pytest.raises(InputError, match="cannot be"):
        quick(**bad).fit(images)


@pytest.mark.parametrize(
    ("count", "k", "copies"), [(30, 3, 1), (3, 3, 1), (540, 100, 1), (25, 4, 20)]
)
def test_awkward_piles_give_k_clusters(quick, images, count, k, copies):
    pile = np.tile(images[:count], (copies, 1, 1))
    assert len(set(quick(k=k).fit(pile).labels_)) == k


def test_k_is_estimated(quick, images, capsys):
    estimator = quick(k=None, verbose=True).fit(images)
    assert abs(estimator.n_clusters_ - 3) <= 1
    assert "Runners-up" in capsys.readouterr().err


def test_noise_is_called_noise(quick):
    noise = np.random.default_rng(0).integers(0, 256, (400, 16, 16), np.uint8)
    assert "no cluster structure" in str(quick().fit(noise).quality_)


def test_a_sample_is_fitted_and_the_rest_predicted(quick, digits):
    estimator = quick(max_images=200)
    assert score(digits[1], estimator.fit_predict(digits[0])).acc > 0.9
    assert np.sum(estimator.labels_ >= 0) == 200


def test_an_unreadable_image_outside_the_sample_gets_no_cluster(quick, images):
    estimator = quick("kmeans", max_images=100)
    clusters = estimator.fit_predict([*[b"damaged"] * 20, *images])
    assert set(range(20)) - set(estimator.fit_.roster.rows)
    assert (set(clusters[:20]), set(clusters[20:])) == ({-1}, {0, 1, 2})


def test_a_set_too_large_for_memory_trains_the_same(quick, fitted, images, tmp_path, monkeypatch):
    memory = psutil.virtual_memory()._replace(available=1000)
    monkeypatch.setattr(psutil, "virtual_memory", lambda: memory)
    spilled = quick("dcspc", run_dir=tmp_path).fit(images)
    np.testing.assert_array_equal(spilled.labels_, fitted["dcspc"].labels_)


def test_strange_images_are_outliers(labeler, expected):
    noise = np.random.default_rng(0).integers(0, 256, (50, 8, 8), np.uint8)
    assert labeler.label(noise).outlier.all()
    assert expected.outlier.mean() < 0.05


@pytest.mark.skipif(torch.cuda.is_available(), reason="CUDA works here")
def test_asking_for_a_missing_gpu_fails(quick, images):
    with pytest.raises(DeviceError, match="--device cpu"):
        quick(device="cuda").fit(images)


@every_method
@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
def test_cuda_training_is_right_and_repeatable(method, quick, digits):
    first, second = (quick(method, device="cuda").fit(digits[0]).labels_ for _ in range(2))
    np.testing.assert_array_equal(first, second)
    assert score(digits[1], first).acc > 0.9


@pytest.mark.parametrize("method", [name for name, one in METHODS.items() if one.views != "one"])
@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
def test_cuda_training_on_several_views(method, quick, views, digits):
    assert score(digits[1], quick(method, device="cuda").fit(views).labels_).acc > 0.9
