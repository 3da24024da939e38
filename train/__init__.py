"""Networks, the training loop, and one estimator a method."""

from typing import Any

from ..core.errors import InputError
from .auto.auto_cluster import AutoCluster
from .auto.recipe import Recipe
from .engine.estimator import Clusterer
from .graph_methods.cmhhc import CMHHC
from .graph_methods.dualgr import DuaLGR
from .graph_methods.samgc import SAMGC
from .graph_methods.sdcn import SDCN
from .graph_methods.sgdmc import SGDMC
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
_GRAPHS = (SDCN, SAMGC, DuaLGR, SGDMC)

METHODS: dict[str, type[Clusterer]] = {
    method.method: method for method in (AutoCluster, *_ONE_VIEW, *_SEVERAL_VIEWS, CMHHC, *_GRAPHS)
}

__all__ = [
    "ASPC",
    "CAE",
    "CMHHC",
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
    "SAMGC",
    "SDCN",
    "SDEC",
    "SDMVC",
    "SGDMC",
    "AutoCluster",
    "Clusterer",
    "ConvDEC",
    "DuaLGR",
    "KMeans",
    "Recipe",
]


def estimator_for(method: str, settings: dict[str, Any]) -> Clusterer:
    """From a method's name, and settings that may be text."""
    if method not in METHODS:
        raise InputError(f"There is no method {method}. Choose from {', '.join(METHODS)}.")
    known = METHODS[method]().get_params()
    if unknown := settings.keys() - known.keys():
        name = min(unknown)
        others = [one for one, made in METHODS.items() if name in made().get_params()]
        remedy = f"These do: {', '.join(others)}" if others else f"It has {', '.join(known)}"
        raise InputError(f"--method {method} has no setting {name}. {remedy}.")
    estimator = METHODS[method](**settings)
    estimator.set_params(**estimator.checked_settings())
    return estimator
