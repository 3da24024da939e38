import re

import numpy as np
import pytest
import torch

from dcspc.train import SDMVC


@pytest.mark.parametrize("method", ["dcn", "dkm"])
def test_clustering_weighs_as_with_sums(method, quick, images):
    def codes(**settings):
        estimator = quick(method, pretrain_epochs=1, epochs=1, **settings)
        return estimator.fit(images).transform(images)

    np.testing.assert_array_equal(codes(), codes(gamma=10 / 64))
    assert not np.allclose(codes(), codes(gamma=0.5))


def test_demvc_can_give_every_view_the_first_ones_centroids(quick, views):
    estimator = quick("demvc", pretrain_epochs=5, epochs=0, joint_start=False).fit(views)
    first, second = estimator.cluster_centers_
    np.testing.assert_array_equal(first, second)
    codes = estimator.transform(views)[views["present"].all(1), :10]
    nearest = np.linalg.norm(codes[:, None] - first, axis=2).argmin(1)
    np.testing.assert_allclose(
        [codes[nearest == one].mean(0) for one in range(3)], first, atol=0.05
    )


@pytest.mark.parametrize(("view_count", "rounds"), [(3, 3), (4, 2)])
def test_sdmvc_stops_after_rounds_of_agreement(view_count, rounds):
    def is_done(agreeing):
        labels = torch.zeros(view_count, 100)
        labels[0, agreeing:] = 1
        return SDMVC(3).is_done(labels, history)

    history = torch.zeros(())
    shares = [91, 89, *[91] * rounds]
    assert list(map(is_done, shares)) == [False] * (rounds + 1) + [True]


def test_sdmvc_distorts_only_its_first_rounds(quick, views):
    def losses(**settings):
        estimator = quick("sdmvc", pretrain_epochs=1, epochs=2, steps=2, aligned=1.0, **settings)
        return estimator.fit(views).curves_["fine-tuning"]

    both, first, neither = losses(), losses(distorted_rounds=1), losses(distort=False)
    assert both[0] == first[0] != neither[0]
    assert both[1] != first[1]


def test_sdmvc_says_that_it_did_not_align(quick, views, tmp_path, caplog):
    estimator = quick("sdmvc", pretrain_epochs=5, epochs=1, run_dir=tmp_path)
    estimator.fit(views).fit(views)  # the second reads its saved steps
    assert caplog.text.count("did not align") == 2
    assert re.search(r"agree on [\d.]+% .* above 90.0% for patience=3", caplog.text)
    estimator.set_params(aligned=0.0, patience=1).fit(views)
    assert caplog.text.count("did not align") == 2
