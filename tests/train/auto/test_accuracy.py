"""All ten of scikit-learn's digits, which k-means does not solve."""

import numpy as np
from sklearn.datasets import load_digits

from dcspc.core.annotations.scores import score
from dcspc.train import AutoCluster, KMeans, Recipe


def test_each_learning_stage_earns_its_accuracy():
    digits = load_digits()

    def accuracy(estimator):
        return score(digits.target, estimator.fit(np.uint8(digits.images * 15)).labels_).acc

    def auto(contrastive=True, epochs=4):
        recipe = Recipe() if contrastive else Recipe(contrastive=False)
        return AutoCluster(10, pretrain_epochs=8, epochs=epochs, batch_size=128, recipe=recipe)

    whole, refined_only, unlearned = map(accuracy, (auto(), auto(False), auto(False, epochs=0)))
    assert whole > 0.91 > accuracy(KMeans(10)) + 0.08
    assert whole > refined_only + 0.02 > unlearned + 0.04
