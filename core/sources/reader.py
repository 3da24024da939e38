"""Whatever a user calls DATA becomes a `Source`. Training, labelling and serving all start here."""

import logging
import os
import re
from collections.abc import Iterable, Mapping, Sequence, Sized
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from ..decoding.arrays import as_array
from ..errors import InputError
from ..inputs.images import Item, Sample
from ..inputs.intake import NUMBERED_VIEW
from .array_source import ArraySource, names_in
from .edges import looks_like_edges, open_graph
from .folder_source import FolderSource, is_image
from .graph_source import EDGES
from .library_data import from_library, kept, without_label
from .listed_files import ListedFiles
from .paired_folders import PairedFolders
from .paired_rows import PairedRows
from .path_list import TABLE_SUFFIXES, lists_paths, read_paths
from .source import MemorySource, PathsSource, Source, single_file

Data = Source | Item | Iterable[Item | Sample] | NDArray[Any] | Mapping[str, Any]

VIEW_NAME = re.compile(r"\w[\w-]{0,39}")
NOT_VIEWS = ("present", "labels")  # as in an .npz file
LIKE_EDGES = re.compile(r"(?i)edge|adj")
NO_NODES = (
    "has edges, but no `features` for the nodes. If there are none, give each 32 random numbers."
)

log = logging.getLogger("dcspc")


def open_data(data: Data) -> Source:
    """A path, an array, a table, a data set or a list; or these by view name."""
    if isinstance(data, Source):
        return data
    if isinstance(data, str | os.PathLike):
        opened = _open_path(path := Path(data).expanduser())
        opened.read_from, opened.opened_as = (path,), [os.path.abspath(path)]
        return opened
    if isinstance(data, bytes | Image.Image):
        return MemorySource([data])
    if type(data) is np.ndarray and data.ndim > 1:
        return MemorySource(data)
    if (source := from_library(data)) is not None:
        return source
    if isinstance(data, Mapping):
        opened = _open_graph(data) or _open_views(data)
        if all(isinstance(one, str | os.PathLike) for one in data.values()):
            opened.opened_as = {n: os.path.abspath(os.path.expanduser(p)) for n, p in data.items()}
        return opened
    if hasattr(data, "__array__"):
        array = as_array(data)
        holds_paths_or_objects = array.ndim == 1 and array.dtype.kind in "OU"
        return _open_list(array.tolist()) if holds_paths_or_objects else MemorySource(array)
    if isinstance(data, Iterable):
        return _open_list(
            list(data if isinstance(data, Sized) else map(kept, map(without_label, data)))
        )
    raise InputError(f"A {type(data).__name__} is not images. Give an array, a path or a list.")


def open_paths(paths: Sequence[Path]) -> Source:
    """The DATA of a command."""
    if len(paths) == 1:
        return open_data(paths[0])
    are_tables = all(path.suffix.lower() in TABLE_SUFFIXES for path in paths)
    for path in paths:
        if not os.path.lexists(path.expanduser()):
            raise InputError(f"There is no file or folder {path}. Check the path.")
        if path.suffix.lower() in (".npz", ".parquet") or are_tables:
            raise InputError(f"{path} cannot be joined with other data. Give it alone.")
    return ListedFiles(paths)


def open_again(opened_as: list[str] | dict[str, str]) -> Source:
    if isinstance(opened_as, dict):
        return open_data(opened_as)
    return open_paths(list(map(Path, opened_as)))


def check_view_name(name: object) -> None:
    if not (isinstance(name, str) and VIEW_NAME.fullmatch(name)) or name in NOT_VIEWS:
        raise InputError(
            f"A view cannot be called {name!r}. Use up to 40 letters, digits, _ and -, "
            "other than `present` and `labels`."
        )


def _open_path(path: Path) -> Source:
    if path.is_dir():
        return FolderSource(path)
    if not path.is_file():
        raise InputError(f"There is no file or folder {path}. Check the path.")
    if path.suffix.lower() in (".npy", ".npz"):
        return _open_arrays(path)
    if path.suffix.lower() in (".parquet", ".pq"):
        from .table_source import from_parquet

        return from_parquet(path)
    if is_image(os.fspath(path)):
        return single_file(path)
    if lists_paths(path):
        return ListedFiles(read_paths(path))
    if path.suffix.lower() in (*TABLE_SUFFIXES, ".txt"):
        from .csv_source import from_csv

        return from_csv(path)
    raise InputError(
        f"{path} is not an image, and lists none that exists. Give folders, images, a list of "
        "their paths, or an .npy, .npz, .csv or .parquet file."
    )


def _open_list(items: list[Any]) -> Source:
    if not items or not all(isinstance(one, str | os.PathLike) for one in items):
        return MemorySource(list(map(without_label, items)))
    if all(map(os.path.isdir, items)):  # in any other list, each item keeps its row
        return ListedFiles(items)
    return PathsSource(items)


def _open_arrays(path: Path) -> Source:
    names = names_in(path)
    edges = list(filter(EDGES.fullmatch, names))
    if "features" in names and "images" not in names and edges:
        nodes = ArraySource(path)
        return open_graph(nodes, {name: nodes.beside(name) for name in edges})
    if edges and edges != ["edges"] and set(names) <= {*edges, "labels"}:
        raise InputError(f"{path} {NO_NODES}")
    if len(names) > 1 and (unread := list(filter(LIKE_EDGES.match, names))):
        log.warning("%s: %s is left out. A graph has `features` and `edges0`.", path, unread[0])
    views = sorted(filter(NUMBERED_VIEW.fullmatch, names), key=lambda name: (len(name), name))
    if not views or "images" in names:
        return ArraySource(path)
    columns = {name: ArraySource(path, name) for name in views}
    return PairedRows(columns, columns[views[0]].beside("present") if "present" in names else None)


def _open_graph(data: Mapping[str, Any]) -> Source | None:
    given = {name: one for name, one in data.items() if name != "labels" and one is not None}
    edges = {name: one for name, one in given.items() if EDGES.fullmatch(str(name))}
    others = given.keys() - edges.keys()
    if not any(name != "edges" or looks_like_edges(one) for name, one in edges.items()):
        return None  # a view may be called `edges` too
    if others != {"features"}:
        if "edges" in edges or not any(map(looks_like_edges, edges.values())):
            return None
        if not others:
            raise InputError(f"The data {NO_NODES}")
        found = ", ".join(sorted(map(str, others)))
        raise InputError(f"Beside its edges, a graph has `features` alone, and this has {found}.")
    return open_graph(open_data(given["features"]), edges)


def _open_views(data: Mapping[str, Any]) -> Source:
    given = {name: one for name, one in data.items() if name not in NOT_VIEWS and one is not None}
    if not given:
        raise InputError("There is no view in the data. Give at least one, under its name.")
    columns = {}
    for name, one in given.items():
        check_view_name(name)
        columns[name] = open_data(one)
        if columns[name].views():
            raise InputError(f"The view {name} holds views of its own. Give it as DATA instead.")
    folders = {name: one for name, one in columns.items() if isinstance(one, FolderSource)}
    if not folders:
        paired = PairedRows(columns, np.asarray(data["present"]) if "present" in data else None)
        paired.read_from = tuple(path for one in columns.values() for path in one.read_from)
        return paired
    if others := [name for name in (*columns, *data.keys() & {"present"}) if name not in folders]:
        raise InputError(
            f"{next(iter(folders))} is a folder and {others[0]} is not, so nothing says which row "
            "belongs to which file. Give folders only, with one .npy file for each vector, "
            "or arrays and lists only."
        )
    return PairedFolders(folders)
