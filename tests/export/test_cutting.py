import shutil

import numpy as np
import pytest
from scipy.cluster import hierarchy
from sklearn.metrics.cluster import contingency_matrix

from dcspc.core.annotations.scores import dendrogram_purity, score
from dcspc.core.errors import InputError, ModelError
from dcspc.core.model.model_folder import read_manifest
from dcspc.core.naming import name_clusters
from dcspc.export import cut_model, export_model
from dcspc.review import Review
from dcspc.serve import Labeler


def nests(fine, coarse):
    return len(set(zip(fine, coarse, strict=True))) == len(set(fine))


@pytest.fixture
def cut(tmp_path, images):
    def labels(model, k, data=images):
        cut_model(model, k, folder := tmp_path / f"{model.name}-{k}")
        return folder, Labeler(folder).label(data)

    return labels


@pytest.mark.parametrize(
    ("linkage", "purity"),
    [
        ([[0, 1], [2, 3], [4, 5]], 1),
        ([[0, 2], [1, 3], [4, 5]], 1 / 2),
        ([[0, 2], [4, 1], [5, 3]], 7 / 12),
    ],
)
def test_purity_is_as_worked_out_by_hand(linkage, purity):
    assert dendrogram_purity(list("AABB"), linkage) == pytest.approx(purity)


@pytest.mark.parametrize("method", ["auto", "cmhhc"])
def test_the_linkage_is_scipys(method, fitted, digits):
    linkage = fitted[method].linkage_
    assert hierarchy.is_valid_linkage(linkage)
    assert hierarchy.is_monotonic(linkage)
    assert dendrogram_purity(digits[1], linkage) > 0.9
    assert not hasattr(fitted["kmeans"], "linkage_")


def test_cuts_nest_and_are_those_of_the_linkage(model, fitted, expected, cut):
    coarser = np.zeros(len(expected), int)
    for k in (2, 3, 4, 11):
        folder, labels = cut(model, k)
        assert nests(labels.cluster, coarser)
        assert (
            score(hierarchy.fcluster(fitted["auto"].linkage_, k, "maxclust"), labels.cluster).acc
            == 1
        )
        assert read_manifest(folder).cluster_sizes == np.bincount(labels.cluster).tolist()
        np.testing.assert_allclose(labels.outlier_score, expected.outlier_score, atol=1e-5)
        coarser = labels.cluster


def test_a_cut_can_be_cut_back_and_exported_again(model, images, cut, tmp_path):
    folder, labels = cut(model, 6)
    assert cut(cut(folder, 2)[0], 3)[1].model_id == read_manifest(model).model_id
    assert export_model(folder, tmp_path / "again", images).model_id == labels.model_id
    np.testing.assert_array_equal(cut(tmp_path / "again", 8)[1].cluster, cut(model, 8)[1].cluster)


def test_names_carry_over_where_they_can(own_model, images, cut):
    name_clusters(own_model, {0: "a", 1: "b", 2: "c"})
    names = Labeler(own_model).label(images).name
    assert cut(own_model, 7)[1].name == names
    coarse = cut(own_model, 2)[1].name
    assert len(kept := set(coarse) - {""}) == 1
    assert coarse == [name if name in kept else "" for name in names]


@pytest.mark.parametrize("method", ["auto", "cmhhc"])
def test_several_views_are_cut_too(method, view_models, views, cut):
    whole, finer = Labeler(view_models[method]).label(views), cut(view_models[method], 5, views)[1]
    assert len(set(finer.cluster)) == 5
    assert contingency_matrix(whole.cluster, finer.cluster).max(0).sum() > 0.98 * len(whole)


def test_a_graphs_model_is_cut_too(graph_models, graph, cut):
    whole = Labeler(graph_models["auto"]).label(graph[0])
    assert nests(cut(graph_models["auto"], 5, graph[0])[1].cluster, whole.cluster)


def test_reviews_split_follows_the_tree(own_model, images, expected, cut):
    finer = cut(own_model, 4)[1].cluster
    review = Review(own_model, images)
    (parted,) = set(expected.cluster[finer == 3])
    outline = review.tree()
    assert sorted(int(one) for branch in outline.branches for one in branch.ids) == list(range(538))
    review.split(parted)
    assert np.mean(review.labels().cluster == finer) > 0.98


def test_a_cut_of_a_reviewed_model_has_its_labels_but_not_its_answers(own_model, images, cut):
    review = Review(own_model, images)
    review.merge(0, 1)
    review.answer({"0": "odd", "1": "odd"})
    review.save()
    reviewed = Labeler(own_model).label(images)
    folder, finer = cut(own_model, 6)
    assert nests(finer.cluster, reviewed.cluster)
    assert finer.name == reviewed.name
    assert Review(folder, images).answers() == {}
    assert len(Review(own_model, images).answers()) == 2


def test_what_cannot_be_cut_is_refused(own_model, models, tmp_path):
    with pytest.raises(ModelError, match=r"no tree to cut\. Train it again"):
        cut_model(models["kmeans"], 2, tmp_path / "out")
    for k in (1, 1000):
        with pytest.raises(InputError, match="from 2 up to"):
            cut_model(own_model, k, tmp_path / "out")
    with pytest.raises(InputError, match="folder of its own"):
        cut_model(own_model, 2, own_model, replace=True)
    name_clusters(other := shutil.copytree(own_model, tmp_path / "other"), {0: "a"})
    name_clusters(other, {0: "b"})
    with pytest.raises(ModelError, match="answers"):
        cut_model(own_model, 2, other, replace=True)
    assert not (tmp_path / "out").exists()
