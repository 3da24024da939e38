import shutil

import numpy as np
import pytest
from sklearn.datasets import load_digits

from dcspc.core.naming import name_clusters
from dcspc.export import train_model
from dcspc.review import Review
from dcspc.train import KMeans

WORDS = np.array(["zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine"])


@pytest.fixture(scope="session")
def truth(digits):
    return WORDS[digits[1]]


@pytest.fixture
def review(own_model, images):
    return Review(own_model, images)


@pytest.fixture(scope="session")
def name_all():
    """Gives each cluster the commonest true name of its members."""

    def name(model, clusters, truth):
        members = {int(one): truth[clusters == one].tolist() for one in set(clusters)}
        return name_clusters(model, {at: max(own, key=own.count) for at, own in members.items()})

    return name


@pytest.fixture
def named(own_model, expected, truth, name_all):
    name_all(own_model, expected.cluster, truth)
    return own_model


@pytest.fixture(scope="session")
def _rough(tmp_path_factory):
    found, folder = load_digits(), tmp_path_factory.mktemp("rough")
    train_model(KMeans(10), vectors := found.data[:900], folder / "model")
    return folder, vectors, WORDS[found.target[:900]]


@pytest.fixture
def rough(_rough, tmp_path):
    """A first guess that is wrong about a fifth of ten digits, with its vectors and their names."""
    return shutil.copytree(_rough[0], tmp_path / "rough") / "model", *_rough[1:]
