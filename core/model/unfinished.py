"""A mark in MODEL.run while a model is there and its report or table is not.

The very command that left it may replace that model without being told to.
"""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from ..errors import ModelError
from ..files import replacing
from .model_folder import read_manifest, run_folder

MARK = "unfinished.json"


@contextmanager
def marked_unfinished(folder: Path, command: str, model_id: str) -> Iterator[None]:
    """The mark stays if the block is interrupted."""
    with replacing(mark := run_folder(folder) / MARK) as out:
        out.write(json.dumps([command, model_id]).encode())
    yield
    mark.unlink()


def is_unfinished(folder: Path) -> bool:
    return (run_folder(folder) / MARK).exists()


def was_left_by(command: str, folder: Path) -> bool:
    try:
        left = json.loads((run_folder(folder) / MARK).read_bytes())
        return bool(left == [command, read_manifest(folder).model_id])
    except (OSError, ValueError, ModelError):
        return False
