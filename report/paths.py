"""Paths and commands to copy from the page. It gets shared, so the home folder is written ~."""

import os
from pathlib import Path

from ..core.ids import path_of, spelt
from ..core.model.model_folder import StrPath
from ..core.sources.graph_source import NodeSource
from ..core.sources.source import Source, files_of
from ..core.wording import quoted

MOST_PATHS = 6  # of DATA, in a command


def path_shown(item: object, image_id: str) -> str:
    """One line a view. What is not a file has only its id."""
    return "\n".join(map(_short, files_of(item))) or spelt(path_of(image_id))


def commands(model: StrPath | None, source: Source) -> dict[str, str]:
    """Their arguments. A model that is only known as a server keeps its placeholder."""
    paths = source.opened_as
    if isinstance(paths, dict) and isinstance(source, NodeSource):
        sets = sorted(paths.keys() - {"features", "labels"}, key=lambda name: (len(name), name))
        words = [_quoted(paths["features"]), *(f"--edges {_quoted(paths[one])}" for one in sets)]
    elif isinstance(paths, dict):
        words = [f"--view {name}={_quoted(path)}" for name, path in paths.items()]
    else:
        words = list(map(_quoted, paths)) if paths and len(paths) <= MOST_PATHS else ["DATA"]
    is_folder = model is not None and os.path.isdir(model)
    return {"model": _quoted(model) if model and is_folder else "MODEL", "data": " ".join(words)}


def _short(path: StrPath) -> str:
    whole, home = Path(os.path.abspath(path)), Path(os.path.expanduser("~"))
    is_at_home = whole.is_relative_to(home) and home != home.parent
    return spelt(Path("~", whole.relative_to(home)) if is_at_home else whole)


def _quoted(path: StrPath) -> str:
    short = _short(path)
    return f"~/{quoted(short[2:])}" if short.startswith("~/") else quoted(short)
