"""All ten of scikit-learn's digits, which k-means does not solve."""

import numpy as np
from sklearn.datasets import load_digits

from dcspc.core.annotations.scores import score
from dcspc.train import AutoCluster, KMeans, Recipe


def test_learning_earns_its_accuracy():
    digits = load_digits()

    def accuracy(estimator):
        return score(digits.target, estimator.fit(np.uint8(digits.images * 15)).labels_).acc

    def auto(contrastive=True, epochs=4):
        recipe = Recipe() if contrastive else Recipe(contrastive=False)
        return AutoCluster(10, pretrain_epochs=8, epochs=epochs, batch_size=128, recipe=recipe)

    whole, unlearned = map(accuracy, (auto(), auto(False, epochs=0)))
    assert whole > 0.92 > accuracy(KMeans(10)) + 0.08
    assert whole > unlearned + 0.02
