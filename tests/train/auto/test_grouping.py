import numpy as np
import pytest
from sklearn.datasets import make_moons

from dcspc.core.annotations.scores import score
from dcspc.train import AutoCluster, Recipe
from dcspc.train.auto.estimating import estimate_k
from dcspc.train.auto.grouping import group
from dcspc.train.auto.rejoining import rejoined
from dcspc.train.clustering.graph import Graph, at_unit_length


@pytest.mark.parametrize("sizes", [[150] * 3, [100] * 7, [600, 200, 60, 60], [500, 480, 20]])
def test_blobs_are_counted_and_grouped(blobs, sizes):
    codes, classes = blobs(sizes)
    assert estimate_k(codes, 0, Recipe())[0] == len(sizes)
    assert score(classes, group(codes, len(sizes), 0, Recipe())[0]).acc > 0.995


@pytest.mark.parametrize("k", [2, 3])
def test_a_few_flat_islands_are_not_cut_up(k):
    points = 12 * np.eye(3, 2)[np.arange(600) % k] + np.random.default_rng(0).normal(size=(600, 2))
    assert estimate_k(np.float32(points), 0, Recipe())[0] == k


def test_the_estimate_goes_past_fifty():
    random = np.random.default_rng(0)
    codes = random.normal(size=(90, 32)).repeat(15, 0) + 0.4 * random.normal(size=(1350, 32))
    assert estimate_k(np.float32(codes), 0, Recipe())[0] == 90


def test_rings_are_followed():
    angle = np.linspace(0, 2 * np.pi, 100, endpoint=False)
    ring = np.c_[np.cos(angle), np.sin(angle), 0 * angle]
    codes = np.r_[ring, ring + np.array([0, 0, 1.0])].astype("f4")
    groups, _ = group(codes, 2, 0, Recipe())
    assert len(set(groups[:100])) == len(set(groups[100:])) == 1


def test_two_moons_are_told_apart_and_none_of_their_points_is_a_near_copy(capsys):
    points, classes = make_moons(600, noise=0.05, random_state=0)
    fitted = AutoCluster(2, pretrain_epochs=1, epochs=0, verbose=True).fit(points)
    assert score(classes, fitted.fit_.groups.cluster.numpy()).acc == 1
    assert "Near copies" not in capsys.readouterr().err


def test_kinds_are_found_under_a_stronger_nuisance():
    """As faces are under changing light."""
    random, classes = np.random.default_rng(0), np.arange(400) % 4
    kinds = np.eye(4)[classes] + 0.08 * random.normal(size=(400, 4))
    codes = np.c_[kinds, 2 * random.normal(size=(400, 6))].astype("f4")
    with_steady, without = (
        score(classes, group(codes, 4, 0, Recipe(steady=steady))[0]).acc for steady in (True, False)
    )
    assert with_steady > 0.98
    assert without < 0.7


def test_a_large_kind_is_not_cut_up_while_small_ones_share():
    random = np.random.default_rng(0)
    looks = np.repeat(np.arange(6), [60, 60, 60, 12, 12, 12])
    centres = np.eye(6, 24)
    centres[:3, 6] = 1  # the large kind's three looks have this in common
    features = at_unit_length(np.float32(centres[looks] + 0.05 * random.normal(size=(216, 24))))
    graph, cut_up, right = Graph(features, 6), looks.clip(max=3), looks.clip(min=2) - 2
    assert score(right, rejoined(cut_up, features, graph, 0, Recipe())).acc == 1
    np.testing.assert_array_equal(rejoined(right, features, graph, 0, Recipe()), right)


def test_a_rare_kind_is_freed_from_one_of_the_two_most_alike_groups():
    random, looks = np.random.default_rng(0), np.repeat(np.arange(4), [100, 100, 100, 8])
    centres = np.eye(4, 24)
    centres[:3, 4] = [3, 3, 2]
    features = at_unit_length(np.float32(centres[looks] + 0.05 * random.normal(size=(308, 24))))
    groups = rejoined(looks % 3, features, Graph(features, 6), 0, Recipe())
    assert not set(groups[-8:]) & set(groups[:-8])


def test_rare_kinds_of_spectra_get_their_own_clusters():
    random, kinds = np.random.default_rng(0), np.repeat(np.arange(5), [900, 400, 150, 60, 25])
    spectra = (10 + random.normal(size=(5, 60)))[kinds] * random.normal(1, 0.03, (len(kinds), 1))
    spectra += random.normal(0, 0.15, spectra.shape)
    fitted = AutoCluster(pretrain_epochs=2, epochs=4).fit(spectra)
    assert fitted.n_clusters_ == 5
    assert score(kinds, fitted.labels_).acc > 0.99


def test_a_burst_counts_as_one_image(quick, digits, capsys):
    images, classes = (one[:90].repeat(8, 0) for one in digits)
    shots = np.uint8(np.clip(images + np.random.default_rng(0).normal(0, 2, images.shape), 0, 255))
    fitted = quick(k=None, verbose=True).fit(shots)
    assert "Near copies count as one" in capsys.readouterr().err
    assert 3 <= fitted.n_clusters_ < 8
    assert score(classes, quick().fit(shots).labels_).acc > 0.97


def test_tight_clusters_are_not_taken_for_bursts():
    random, classes = np.random.default_rng(0), np.arange(400) % 40
    vectors = random.normal(size=(40, 20))[classes] + 0.01 * random.normal(size=(400, 20))
    fitted = AutoCluster(40, pretrain_epochs=1, epochs=4, batch_size=64).fit(vectors)
    assert score(classes, fitted.labels_).acc == 1
    assert fitted.quality_.has_structure
