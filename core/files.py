"""Output files: they appear whole or not at all, and never in place of a stranger."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from .errors import InputError


@contextmanager
def replacing(path: Path, shared: bool = True) -> Iterator[Path]:
    """Yield a hidden path to write to. It becomes `path` if the block ends without an error.

    A caller that holds a lock gives `shared=False`, and so writes over what a killed run left.
    """
    partial = path.with_name(f".{path.name}.{os.getpid() if shared else 'new'}.partial")
    try:
        yield partial
        with partial.open("rb+") as written:
            os.fsync(written.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def check_output(path: Path, replace: bool, kind: str, is_ours: Callable[[Path], bool]) -> None:
    """An earlier output of the same kind may be written over. Any other file needs `replace`."""
    if path.is_dir():
        raise InputError(f"{path} is a folder. Give a file's name.")
    if path.exists() and path.stat().st_size and not (replace or is_ours(path)):
        raise InputError(f"{path} exists and is not {kind}. Choose another name or give --replace.")
