import numpy as np
import pytest

from dcspc.train import Recipe
from dcspc.train.auto.grouping import estimate_k, group


@pytest.mark.parametrize("sizes", [[150] * 3, [100] * 7, [600, 200, 60, 60]])
def test_blobs_are_counted_and_grouped(blobs, sizes):
    codes, classes = blobs(sizes)
    assert estimate_k(codes, 0, Recipe())[0] == len(sizes)
    groups, _ = group(codes, codes, len(sizes), 0, Recipe())
    assert sorted(np.bincount(groups)) == pytest.approx(sorted(sizes), abs=2)
    assert all(
        np.bincount(groups[classes == one]).max() > 0.97 * size for one, size in enumerate(sizes)
    )


def test_rings_are_followed():
    angle = np.linspace(0, 2 * np.pi, 100, endpoint=False)
    ring = np.c_[np.cos(angle), np.sin(angle), 0 * angle]
    codes = np.r_[ring, ring + np.array([0, 0, 1.0])].astype("f4")
    groups, _ = group(codes, codes, 2, 0, Recipe())
    assert len(set(groups[:100])) == len(set(groups[100:])) == 1
