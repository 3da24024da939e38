import numpy as np
import pytest
from sklearn.datasets import load_digits, make_blobs

from dcspc.train import KMeans
from dcspc.train.clustering.separation import separation


@pytest.mark.parametrize("size", [2, 10, 500])
@pytest.mark.parametrize("k", [2, 4, 10])
def test_noise_has_no_structure(size, k):
    noise = np.random.default_rng(0).random((500, size))
    assert "no cluster structure" in str(KMeans(k).fit(noise).quality_)


def test_a_square_that_is_always_cut_the_same_way_has_no_structure():
    assert not KMeans(4).fit(np.random.default_rng(0).random((2000, 2))).quality_.has_structure


def test_blobs_that_touch_in_a_plane_have_structure():
    points = make_blobs(600, centers=[[0, 0], [4, 0], [2, 3.5]], random_state=0)[0]
    assert KMeans(3).fit(points).quality_.has_structure


def test_one_class_alone_has_no_structure():
    digits = load_digits()
    zeros = np.uint8(digits.images[digits.target == 0] * 15)
    assert not KMeans(5).fit(zeros).quality_.has_structure


def test_wrong_clusters_score_less_and_are_pointed_at(blobs):
    codes, classes = blobs([100] * 5)
    assert separation(codes, classes, 5).overall > 0.95
    mixed = np.where(classes < 2, np.arange(500) % 2, classes)
    overall, each = separation(codes, mixed, 5)
    assert max(each[:2]) < 0.2 < overall < 0.7 < min(each[2:])


def test_copies_do_not_make_structure():
    random = np.random.default_rng(0)
    bursts = random.normal(size=(100, 30)).repeat(10, 0) + 0.01 * random.normal(size=(1000, 30))
    assert not KMeans(5).fit(bursts).quality_.has_structure


def test_the_summary_names_the_weakest_clusters_by_their_present_ids(blobs):
    fitted = KMeans(5).fit(blobs([200, 100, 100, 100])[0])
    for _ in range(2):
        halves = sorted(set(fitted.labels_[:200]))
        assert sorted(fitted.quality_.least_separated[:2]) == halves
        assert "Look first at cluster" in str(fitted.quality_)
        fitted.fit_.renumber([1, 2, 3, 4, 0])


@pytest.mark.parametrize("sizes", [[5] * 2, [4] * 10, [2] * 3])
def test_a_few_perfect_clusters_are_not_called_structureless(blobs, sizes):
    assert "no cluster structure" not in str(KMeans(len(sizes)).fit(blobs(sizes)[0]).quality_)
