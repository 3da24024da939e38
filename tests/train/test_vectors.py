import numpy as np
import pytest

from dcspc.core.errors import InputError
from dcspc.core.scores import score
from dcspc.export import export_model
from dcspc.serve import Client, Labeler, Server, Sorter, diagnose, label_to_files
from dcspc.train import METHODS


@pytest.fixture(scope="module")
def features(images):
    """With constant columns, scales from 1e-20 to 1e30, and one corrupt row."""
    values = (images.reshape(-1, 64) + 1000.0) * np.logspace(-20, 30, 64)
    values[7] *= 1000
    return values


@pytest.fixture(scope="module")
def vector_model(quick, features, tmp_path_factory):
    folder = tmp_path_factory.mktemp("vectors") / "model"
    export_model(estimator := quick().fit(features), folder)
    return folder, estimator


@pytest.mark.parametrize(
    "method", [name for name, one in METHODS.items() if one.views != "several"]
)
def test_awkward_features_cluster(method, quick, features, digits):
    estimator = quick(method).fit(features)
    assert score(digits[1], estimator.labels_).acc > 0.9
    assert np.isfinite(estimator.transform(np.full((1, 64), -3e38))).all()


def test_a_cluster_at_the_centre_of_two_features_is_found(quick):
    classes = np.arange(450) % 3
    points = np.random.default_rng(0).normal(size=(450, 2)) + 8 * classes[:, None]
    estimator = quick(k=None).fit(points)
    assert score(classes, estimator.labels_).acc > 0.99
    far = estimator.model_.views[0].outputs(np.float32([[40, 40], [0, 16], [8, 8]]))
    assert (far["outlier_score"] > 1).tolist() == [True, True, False]


def test_every_form_of_vectors_gives_one_answer(vector_model, features, tmp_path):
    folder, estimator = vector_model
    np.save(tmp_path / "a.npy", features)
    np.savez(tmp_path / "a.npz", features=features, labels=estimator.labels_, notes=[1])
    labeler = Labeler(folder)
    label_to_files(labeler, features[:30], sorter=Sorter(tmp_path / "sorted"))
    with Server(folder, port=0) as server, Client(server.address) as client:
        for labeling in (labeler, client):
            for data in (features, features.tolist(), tmp_path / "a.npy", tmp_path / "a.npz"):
                np.testing.assert_array_equal(labeling.label(data).cluster, estimator.labels_)
            files = labeling.label(tmp_path / "sorted")
            assert [f"cluster_{one}" for one in files.cluster] == [one[:9] for one in files.id]
            assert len(files) == 30
    assert labeler.manifest.format_version == 2
    assert labeler.label(features[7:8]).outlier.all()
    assert diagnose(folder).agreement == 1


def test_bad_vectors_get_a_clear_error(vector_model, quick, labeler, features, images):
    own = Labeler(vector_model[0])
    labels = own.label([features[0], features[1] * np.nan, features[2, :5], b"a file"])
    assert [error[:9] for error in labels.error] == ["", "holds NaN", "has 5 fea", "is not a "]
    with pytest.raises(InputError, match="64 features, not 5 features"):
        own.label(features[:, :5])
    with pytest.raises(InputError, match="64 features, not images"):
        own.label(images)
    with pytest.raises(InputError, match="The model takes images"):
        labeler.label(features)
    with pytest.raises(InputError, match="Leave out --augment"):
        quick("dec", augment=True).fit(features)


@pytest.mark.parametrize("precision", ["fp16", "int8"])
def test_the_scaling_survives_a_smaller_export(vector_model, features, tmp_path, precision):
    folder, estimator = vector_model
    export_model(folder, tmp_path / "small", features, precision=precision)
    assert np.mean(Labeler(tmp_path / "small").label(features).cluster == estimator.labels_) > 0.99
