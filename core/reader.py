"""Whatever a user calls DATA becomes a `Source`. Training, labelling and serving all start here."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from .array_source import ArraySource
from .decoding import looks_like_image
from .errors import InputError
from .folder_source import EXTENSIONS, FolderSource
from .preparation import Item
from .source import MemorySource, Source, single_file

Data = Source | Item | Iterable[Item] | NDArray[Any]


def open_data(data: Data) -> Source:
    """A folder, an image file, an .npy or .npz file, an array, or a list of images."""
    if isinstance(data, Source):
        return data
    if isinstance(data, str | os.PathLike):
        return _open_path(Path(data).expanduser())
    if isinstance(data, bytes | Image.Image):
        return MemorySource([data])
    if hasattr(data, "__array__"):
        array = np.asarray(data)
        holds_paths_or_objects = array.ndim == 1 and array.dtype.kind in "OU"
        return MemorySource(array.tolist() if holds_paths_or_objects else array)
    if isinstance(data, Iterable):
        return MemorySource(list(data))
    raise InputError(f"A {type(data).__name__} is not images. Give an array, a path or a list.")


def _open_path(path: Path) -> Source:
    if path.is_dir():
        return FolderSource(path)
    if not path.is_file():
        raise InputError(f"There is no file or folder {path}. Check the path.")
    if path.suffix.lower() in (".npy", ".npz"):
        return ArraySource(path)
    if path.suffix[1:].lower() in EXTENSIONS or looks_like_image(os.fspath(path)):
        return single_file(path)
    raise InputError(f"{path} is not an image. Give a folder, an image, or an .npy or .npz file.")
