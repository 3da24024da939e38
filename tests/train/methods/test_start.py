import numpy as np
import pytest
import torch

from dcspc.core.annotations.scores import score
from dcspc.train.engine.groups import Groups
from dcspc.train.methods import start


def long_group_and_two_small():
    """Cutting the long group in two costs k-means a little less than parting the small ones."""
    random = np.random.default_rng(0)
    long = random.normal(size=(300, 2)) * [1.0, 0.4]
    small = [random.normal(size=(100, 2)) * 0.1 + [across, 6] for across in (-0.9, 0.9)]
    return torch.from_numpy(np.vstack([long, *small])).float(), np.repeat(
        [0, 1, 2], [300, 100, 100]
    )


def test_the_second_k_means_keeps_a_long_group_whole():
    codes, classes = long_group_and_two_small()
    plain = Groups.by_k_means(codes, 3, 0)
    assert score(classes, plain.cluster.numpy()).acc < 0.6
    steadied = start.steadied(plain, codes, torch.arange(500), hops=30, seed=0)
    assert score(classes, steadied.cluster.numpy()).acc == 1
    means = [codes[steadied.cluster == one].mean(0) for one in range(3)]
    torch.testing.assert_close(steadied.centroids, torch.stack(means))


def test_the_first_k_means_stays_if_it_parts_fewer_neighbours():
    codes, classes = long_group_and_two_small()
    right = Groups.around(torch.stack([codes[classes == one].mean(0) for one in range(3)]), codes)
    assert start.steadied(right, codes, torch.arange(500), hops=1, seed=0) is right


@pytest.mark.parametrize(
    ("method", "settings", "hops", "said"),
    [
        ("sae", {}, [30], "Start: of two k-means"),
        ("dcspc", {}, [30], "Start: of two k-means"),
        ("cae", {"start_hops": 5}, [5], "Start: of two k-means"),
        ("dec", {"start_hops": 0}, [], None),
        ("sae", {"k": 11}, [], "start_hops needs 550"),
    ],
)
def test_the_second_k_means_needs_hops_and_enough_samples(
    method, settings, hops, said, quick, images, monkeypatch, capsys
):
    taken, real = [], start.Walks
    monkeypatch.setattr(start, "Walks", lambda codes, hops: taken.append(hops) or real(codes, hops))
    quick(method, pretrain_epochs=1, epochs=0, verbose=True, **settings).fit(images)
    assert taken == hops
    printed = capsys.readouterr().err
    assert said in printed if said else "Start:" not in printed
