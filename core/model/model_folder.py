"""Reading a model folder with every byte checked, and writing one whole or not at all."""

import ctypes
import glob
import json
import logging
import os
import secrets
import shutil
import sys
from collections.abc import Mapping
from contextlib import AbstractContextManager, suppress
from pathlib import Path

from ..errors import ModelError
from ..files import copy_access, rename, replacing, unused_name
from ..locking import locked
from .manifest import Manifest, checksum

MANIFEST = "manifest.json"

StrPath = str | os.PathLike[str]

log = logging.getLogger("dcspc")


def run_folder(model: StrPath) -> Path:
    """MODEL.run, beside the model: checkpoints and whatever else is about the training set."""
    return Path(f"{os.path.abspath(model)}.run")


def changing(folder: StrPath) -> AbstractContextManager[None]:
    """Held from reading a model to writing it back, or another writer's change would be lost."""
    path = Path(folder).resolve()
    path.parent.mkdir(parents=True, exist_ok=True)
    if os.access(path.parent, os.W_OK):  # outside, since the folder itself gets swapped
        return locked(path.with_name(f".{path.name}.lock"), folder)
    return locked(path / ".lock", folder)


def read_manifest(folder: StrPath) -> Manifest:
    path = Path(folder, MANIFEST)
    if not os.path.isdir(folder):
        raise ModelError(f"There is no model folder {folder}. Check the path, or run dcspc train.")
    if not path.exists():
        raise ModelError(f"{folder} is not a model: it has no {MANIFEST}. Give the folder of one.")
    return Manifest.from_bytes(_read(path), path)


def read_file(folder: StrPath, manifest: Manifest, name: str) -> bytes:
    path = Path(folder, name)
    content = _read(path)
    if checksum(content) != manifest.checksums[name]:
        raise ModelError(
            f"{path} does not match its checksum. Restore the folder, or train anew elsewhere."
        )
    return content


def write_manifest(folder: StrPath, manifest: Manifest) -> None:
    with replacing(Path(folder, MANIFEST)) as out:
        out.write(manifest.to_bytes())


def check_destination(folder: StrPath, replace: bool) -> None:
    """Refuse now whatever `write_model` would refuse after the training."""
    path = Path(folder).resolve()
    if path == Path.cwd() or os.path.ismount(path):
        raise ModelError(
            f"{folder} is the working folder or a mount point, so it cannot be swapped whole. "
            f"Name a folder inside it, such as {Path(folder, 'model')}."
        )
    parent = next(one for one in path.parents if one.exists())
    if not (parent.is_dir() and os.access(parent, os.W_OK)):
        raise ModelError(f"Cannot write in {parent}. Choose another place for the model.")
    if not path.exists():
        return
    if not path.is_dir():
        raise ModelError(f"{folder} is a file. Choose another name for the model folder.")
    visible = {entry.name for entry in path.iterdir() if not entry.name.startswith(".")}
    own = {MANIFEST, *read_manifest(folder).checksums} if MANIFEST in visible else set()
    if others := sorted(visible - own):
        raise ModelError(
            f"{folder} holds {others[0]}, which is not part of a model. "
            "Move that away, or choose a new or empty folder."
        )
    if own and not replace:
        raise ModelError(
            f"{folder} already holds a model. Choose another folder or give --replace."
        )


def write_model(
    folder: StrPath,
    manifest: Manifest,
    files: Mapping[str, bytes],
    replace: bool,
    keep_names: bool = True,
) -> None:
    """With `keep_names`, those of the old model that the new one lacks are put in a file."""
    path = Path(folder).resolve()
    with changing(folder):
        _clear_up(path)
        check_destination(folder, replace)
        # On Windows, what is made in a folder of `tempfile`'s stays closed to other users.
        (scratch := path.with_name(f".{path.name}.{secrets.token_hex(4)}")).mkdir()
        try:
            _stage(scratch / "new", path, {**files, MANIFEST: manifest.to_bytes()})
            if keep_names and (path / MANIFEST).exists():
                _keep_lost_names(Path(os.path.abspath(folder)), read_manifest(path), manifest)
            _swap_in(scratch, path)
        finally:
            _clear_up(path)


def _stage(staged: Path, path: Path, files: Mapping[str, bytes]) -> None:
    if path.exists():  # hidden files, such as .git, are the user's and stay
        shutil.copytree(path, staged, symlinks=True, ignore=lambda at, names: (
            [name for name in names if not name.startswith(".")] if Path(at) == path else []
        ))  # fmt: skip
        copy_access(path, staged)
    staged.mkdir(exist_ok=True)
    for name, content in files.items():
        with replacing(staged / name) as out:
            out.write(content)
        copy_access(path / (name if (path / name).exists() else MANIFEST), staged / name)


def _keep_lost_names(folder: Path, old: Manifest, new: Manifest) -> None:
    """Beside the model, since MODEL.run may be deleted."""
    if lost := [name for name in dict.fromkeys(old.names) if name and name not in new.names]:
        names = {cluster: name for cluster, name in enumerate(old.names) if name}
        text = json.dumps({"model_id": old.model_id, "names": names}, ensure_ascii=False, indent=2)
        kept = unused_name(Path(f"{folder}.names.json"))
        with replacing(kept) as out:
            out.write(text.encode())
        copy_access(folder / MANIFEST, kept)
        log.warning(
            "No new cluster is called %s. You can look the old names up in %s.",
            ", ".join(lost),
            kept,
        )


def _swap_in(scratch: Path, path: Path) -> None:
    staged = scratch / "new"
    if not path.exists():
        rename(staged, path)
    elif not _exchange(staged, path):
        rename(path, scratch / "old")  # if the next fails, `_clear_up` brings it back
        rename(staged, path)


def _clear_up(path: Path) -> None:
    """Remove this write's scratch folder, and any that a killed one has left."""
    for scratch in path.parent.glob(f".{glob.escape(path.name)}.{'[a-z0-9_]' * 8}"):
        with suppress(OSError):
            if set(os.listdir(scratch)) <= {"new", "old"}:
                if (scratch / "old").exists() and not path.exists():  # killed between two renames
                    (scratch / "old").rename(path)
                shutil.rmtree(scratch)


def _exchange(one: Path, other: Path) -> bool:
    """Swap two folders in one step, where the system can, so that readers never find a gap."""
    renameat2 = sys.platform == "linux" and getattr(ctypes.CDLL(None), "renameat2", None)
    here, exchange = -100, 2  # AT_FDCWD, RENAME_EXCHANGE
    return bool(renameat2 and renameat2(here, bytes(one), here, bytes(other), exchange) == 0)


def _read(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except OSError as error:
        raise ModelError(
            f"Cannot read {path}: {error.strerror}. Restore the folder, or train anew elsewhere."
        ) from error
