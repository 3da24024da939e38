import numpy as np
import pandas
import pytest
from scipy import sparse
from sklearn.base import clone

from dcspc.core.annotations.scores import score
from dcspc.core.errors import InputError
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
    "method",
    [name for name, one in METHODS.items() if one.views != "several" and one.edges != "always"],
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
    far = estimator.fit_.model.views[0].outputs(np.float32([[40, 40], [0, 16], [8, 8]]))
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
    assert labeler.manifest.format_version == 3  # for its tree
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


def test_named_columns_are_matched_by_name(quick, images, tmp_path):
    names = [f"pixel {at}" for at in range(64)]
    frame = pandas.DataFrame(images.reshape(-1, 64), columns=names)
    estimator = quick("kmeans").fit(frame)
    assert (estimator.n_features_in_, estimator.feature_names_in_.tolist()) == (64, names)
    assert export_model(estimator, tmp_path / "model").format_version == 3
    mixed = frame[names[::-1]].assign(extra=1.5, note="text")
    mixed.rename(columns=str.upper).to_csv(tmp_path / "a.csv", sep=";")
    with Server(tmp_path / "model", port=0) as server, Client(server.address) as client:
        for labeling in (Labeler(tmp_path / "model"), client):
            rows = [row for _, row in frame[names[::-1]].iterrows()]
            for data in (mixed, tmp_path / "a.csv", frame.to_numpy(), rows):
                np.testing.assert_array_equal(labeling.label(data).cluster, estimator.labels_)
            with pytest.raises(InputError, match="trained on 'pixel 7', and the table has no"):
                labeling.label(mixed.drop(columns="pixel 7"))
    np.testing.assert_array_equal(estimator.predict(mixed), estimator.labels_)
    with pytest.raises(InputError, match="not numbers: 'note'"):
        estimator.fit(mixed)
    assert not hasattr(estimator.fit(frame.to_numpy()), "feature_names_in_")


@pytest.mark.parametrize("form", [sparse.csr_matrix, sparse.coo_array])
def test_a_sparse_matrix_is_its_dense_copy(quick, images, form):
    dense = images.reshape(-1, 64)
    labels = quick("kmeans", max_images=300).fit_predict(form(dense))
    np.testing.assert_array_equal(labels, quick("kmeans", max_images=300).fit_predict(dense))


@pytest.mark.parametrize("make", [np.random.RandomState, np.random.default_rng])
def test_a_generator_is_a_seed(quick, features, make):
    first, second = (quick("kmeans", random_state=make(5)) for _ in range(2))
    seed = clone(first).fit(features).fit_.model.seed
    assert first.fit(features).fit_.model.seed == second.fit(features).fit_.model.seed == seed
    assert first.fit(features).fit_.model.seed != seed
