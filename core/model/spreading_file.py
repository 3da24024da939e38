"""The file in which a model of a graph keeps its projection."""

import io
from dataclasses import asdict

import numpy as np

from ..inputs.graphs import GraphPreparation
from ..inputs.spreading import Projection, Spreading
from .manifest import Manifest
from .model_folder import StrPath, read_file

SPREADING = "spreading.npz"


def spreading_bytes(spreading: Spreading) -> bytes:
    np.savez(buffer := io.BytesIO(), **asdict(spreading.projection))
    return buffer.getvalue()


def spreading_from(content: bytes, manifest: Manifest) -> Spreading:
    how = manifest.views[0].preparation
    assert isinstance(how, GraphPreparation)
    with np.load(io.BytesIO(content)) as arrays:
        return Spreading(how, Projection(**arrays))


def read_spreading(folder: StrPath, manifest: Manifest) -> Spreading | None:
    name = manifest.spreading
    return spreading_from(read_file(folder, manifest, name), manifest) if name else None
