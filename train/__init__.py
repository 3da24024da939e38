"""Networks, the training loop, and one estimator a method."""

from .aspc import ASPC
from .auto import AutoCluster
from .dcn import DCN
from .dcspc import DCSPC
from .ddc import DDC
from .dec import DEC, ConvDEC
from .demvc import DEMVC
from .dimvc import DIMVC
from .dkm import DKM
from .estimator import Clusterer
from .idec import IDEC
from .kmeans import KMeans
from .mflvc import MFLVC
from .sae import CAE, SAE
from .sdec import SDEC
from .sdmvc import SDMVC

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
