"""Networks, the training loop, and one estimator a method."""

from .auto.auto_cluster import AutoCluster
from .engine.estimator import Clusterer
from .methods.aspc import ASPC
from .methods.dcn import DCN
from .methods.dcspc import DCSPC
from .methods.ddc import DDC
from .methods.dec import DEC, ConvDEC
from .methods.demvc import DEMVC
from .methods.dimvc import DIMVC
from .methods.dkm import DKM
from .methods.idec import IDEC
from .methods.kmeans import KMeans
from .methods.mflvc import MFLVC
from .methods.sae import CAE, SAE
from .methods.sdec import SDEC
from .methods.sdmvc import SDMVC

_ONE_VIEW = (DCSPC, KMeans, SAE, CAE, DEC, IDEC, ConvDEC, DCN, DKM, ASPC, DDC, SDEC)
_SEVERAL_VIEWS = (DEMVC, SDMVC, MFLVC, DIMVC)

METHODS: dict[str, type[Clusterer]] = {
    method.method: method for method in (AutoCluster, *_ONE_VIEW, *_SEVERAL_VIEWS)
}

__all__ = [
    "ASPC",
    "CAE",
    "DCN",
    "DCSPC",
    "DDC",
    "DEC",
    "DEMVC",
    "DIMVC",
    "DKM",
    "IDEC",
    "METHODS",
    "MFLVC",
    "SAE",
    "SDEC",
    "SDMVC",
    "AutoCluster",
    "Clusterer",
    "ConvDEC",
    "KMeans",
]
