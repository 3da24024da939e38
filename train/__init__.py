"""Networks, the training loop, and one estimator a method."""

from .auto import AutoCluster
from .dcspc import DCSPC
from .estimator import Clusterer

METHODS: dict[str, type[Clusterer]] = {method.method: method for method in (AutoCluster, DCSPC)}

__all__ = ["DCSPC", "METHODS", "AutoCluster", "Clusterer"]
