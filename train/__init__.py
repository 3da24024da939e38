"""Networks, the training loop, and one estimator a method."""

from .dcspc import DCSPC
from .estimator import Clusterer

METHODS: dict[str, type[Clusterer]] = {method.method: method for method in (DCSPC,)}

__all__ = ["DCSPC", "METHODS", "Clusterer"]
