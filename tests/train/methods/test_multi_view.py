import numpy as np
import pytest
from sklearn.base import clone

from dcspc.core.annotations.scores import score
from dcspc.core.errors import InputError
from dcspc.export import export_model, match_clusters
from dcspc.serve import Labeler
from dcspc.train import METHODS

every_method = pytest.mark.parametrize(
    "method", [name for name, one in METHODS.items() if one.views != "one"]
)


@every_method
def test_views_are_clustered_and_each_serves_alone(method, fitted_on_views, views, digits):
    estimator = fitted_on_views[method]
    assert score(digits[1], estimator.labels_).acc > 0.9
    for name in ("front", "text"):
        assert np.mean(estimator.predict({name: views[name]}) == estimator.labels_) > 0.9
    assert np.mean(estimator.fit_.outputs["outlier_score"] > 1) < 0.03
    assert estimator.quality_.views["text"].missing == 108


@every_method
def test_the_exported_model_gives_the_same_labels(method, fitted_on_views, view_models, views):
    labels = Labeler(view_models[method]).label(views)
    np.testing.assert_array_equal(labels.cluster, fitted_on_views[method].labels_)


@every_method
def test_what_stands_in_a_missing_row_is_never_read(
    method, fitted_on_views, views, tmp_path, stop_in
):
    """The fit is also broken off and resumed."""
    present = views["present"]
    changed = views | {
        "front": np.where(present[:, 0, None, None], views["front"], 99).astype(np.uint8),
        "text": np.where(present[:, 1, None], views["text"], np.nan),
    }
    estimator = clone(fitted_on_views[method]).set_params(run_dir=tmp_path)
    with stop_in("fine-tuning"):
        estimator.fit(changed)
    np.testing.assert_array_equal(
        estimator.fit(changed).fit_.outputs["embedding"],
        fitted_on_views[method].fit_.outputs["embedding"],
    )


@pytest.mark.parametrize("size", [2, 200])
def test_a_view_of_noise_shows_and_does_no_harm(quick, views, digits, size):
    random = np.random.default_rng(0)
    noisy = {"front": views["front"], "text": views["text"], "noise": random.random((538, size))}
    estimator = quick(k=None).fit(noisy)
    noisy["noise"] = random.random((538, size))
    assert score(digits[1], estimator.predict(noisy)).acc > 0.95
    assert np.mean(estimator.predict_proba(noisy).max(1) > 0.5) > 0.9
    said = [line for line in str(estimator.quality_).splitlines() if "next to nothing" in line]
    assert [line[:10] for line in said] == ["View noise"]


def test_noise_is_set_aside_even_beside_one_view_or_where_it_stands_alone(quick, views, digits):
    noise = np.random.default_rng(0).random((538, 2))
    pair = quick().fit({"front": views["front"], "noise": noise})
    assert score(digits[1], pair.labels_).acc > 0.95
    has_more = np.arange(538) % 4 > 0
    present = np.c_[has_more, has_more, np.ones(538, bool)]
    three = quick().fit(views | {"noise": noise, "present": present})
    assert score(digits[1][has_more], three.labels_[has_more]).acc > 0.95


def test_a_photograph_view_takes_the_pretrained_encoder(
    quick, views, digits, tiny_encoder, tmp_path
):
    estimator = quick(encoder=tiny_encoder).fit(views)
    assert score(digits[1], estimator.labels_).acc > 0.9
    manifest = export_model(estimator, tmp_path / "model")
    assert [view.encoder["kind"] for view in manifest.views] == ["pretrained", "compact-dense"]
    labels = Labeler(tmp_path / "model").label(views)
    np.testing.assert_array_equal(labels.cluster, estimator.labels_)


def test_a_view_that_one_cluster_never_has_is_no_obstacle(quick, views, digits):
    present = np.c_[np.ones(538, bool), digits[1] != 7]
    assert score(digits[1], quick().fit(views | {"present": present}).labels_).acc > 0.95


def test_a_damaged_view_fails_only_its_own_sample(quick, views):
    front = [b"damaged", None, *views["front"][2:]]
    estimator = quick().fit({"front": front, "text": views["text"]})
    assert estimator.fit_.roster.errors[0].startswith("front: ")
    assert (estimator.labels_ < 0).tolist() == [True] + [False] * 537


def test_a_new_model_keeps_the_ids_of_one_with_fewer_views(quick, views, view_models):
    more = views | {"present": np.ones((538, 3), bool), "again": views["text"][:, ::2]}
    estimator = quick().fit(more)
    estimator.fit_.renumber([1, 2, 0])
    assert match_clusters(estimator, view_models["auto"], more).kept == 3
    assert np.mean(estimator.labels_ == Labeler(view_models["auto"]).label(views).cluster) > 0.95


def test_the_wrong_views_for_a_method_are_refused(quick, views, images):
    with pytest.raises(InputError, match="dec takes one view"):
        quick("dec").fit(views)
    with pytest.raises(InputError, match="sdmvc needs two or more views"):
        quick("sdmvc").fit(images)
    apart = np.arange(538)[:, None] % 2 == [0, 1]
    with pytest.raises(InputError, match="Only 0 readable samples have both front and text"):
        quick().fit(views | {"present": apart})
