"""Labelling on onnxruntime, in this process or through gRPC. Nothing here imports torch."""

from typing import TYPE_CHECKING

from ..core.lazy_names import lazy_names

if TYPE_CHECKING:
    from ..core.model.labels import Labels as Labels
    from .client.async_client import AsyncClient as AsyncClient
    from .client.sync_client import Client as Client
    from .jobs.job import label_to_files as label_to_files
    from .jobs.sorting import Sorter as Sorter
    from .local.doctor import diagnose as diagnose
    from .local.labeler import Labeler as Labeler
    from .local.ray_labeler import RayLabeler as RayLabeler
    from .server.server import Server as Server
    from .wire.limits import Limits as Limits

# Imported on first use, so that a client does not load onnxruntime.
_HOMES = {
    "AsyncClient": ".client.async_client",
    "Client": ".client.sync_client",
    "Labeler": ".local.labeler",
    "Labels": "..core.model.labels",
    "Limits": ".wire.limits",
    "RayLabeler": ".local.ray_labeler",
    "Server": ".server.server",
    "Sorter": ".jobs.sorting",
    "diagnose": ".local.doctor",
    "label_to_files": ".jobs.job",
}
__getattr__, __dir__ = lazy_names(__name__, _HOMES)
