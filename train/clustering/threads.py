"""The thread pools of NumPy and scikit-learn."""

from collections.abc import Iterator
from contextlib import contextmanager

import sklearn.cluster  # noqa: F401, or its pool would not be found
from threadpoolctl import ThreadpoolController

_pools = ThreadpoolController()  # finding them takes longer than a small k-means


@contextmanager
def one_thread(pool: str) -> Iterator[None]:
    """Of "blas" or "openmp". Where small products alternate with torch's, idle threads spin."""
    with _pools.limit(limits=1, user_api=pool):
        yield
