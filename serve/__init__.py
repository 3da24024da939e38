"""Labelling on onnxruntime, in this process or through gRPC. Nothing here imports torch."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from ..core.labels import Labels as Labels
    from .async_client import AsyncClient as AsyncClient
    from .client import Client as Client
    from .doctor import diagnose as diagnose
    from .job import label_to_files as label_to_files
    from .labeler import Labeler as Labeler
    from .limits import Limits as Limits
    from .ray_labeler import RayLabeler as RayLabeler
    from .server import Server as Server
    from .sorting import Sorter as Sorter

# Imported on first use, so that a client does not load onnxruntime.
_HOMES = {
    "AsyncClient": ".async_client",
    "Client": ".client",
    "Labeler": ".labeler",
    "Labels": "..core.labels",
    "Limits": ".limits",
    "RayLabeler": ".ray_labeler",
    "Server": ".server",
    "Sorter": ".sorting",
    "diagnose": ".doctor",
    "label_to_files": ".job",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(_HOMES[name], __name__), name)


def __dir__() -> list[str]:
    return list(_HOMES)
