import numpy as np
import pytest


@pytest.fixture
def blobs():
    def make(sizes):
        random = np.random.default_rng(0)
        classes = np.repeat(np.arange(len(sizes)), sizes)
        centres = 4 * np.eye(len(sizes), 16)
        return (centres[classes] + 0.6 * random.normal(size=(len(classes), 16))).astype(
            "f4"
        ), classes

    return make
