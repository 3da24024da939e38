"""Names for sorted folders and files that every file system takes."""

import os
import re
import sys
import unicodedata
from pathlib import Path

from ...core.errors import InputError
from ...core.model.manifest import Manifest

DOUBTFUL = "_doubtful"
LONGEST_STEM = 200  # bytes, of the 255 that file systems allow
LONGEST_ON_WINDOWS = 259  # of a whole path, in UTF-16 units, or Explorer cannot open it
LONGEST_EXTENSION = 7  # with its dot

# Windows takes these for devices, with any extension.
_DEVICE = r"^(?=(?i:con|prn|aux|nul|conin\$|conout\$|(?:com|lpt)[\d¹²³]) *(?:\.|$))"
_UNSAFE = re.compile(r'[\\/:*?"<>|\x00-\x1f]|^[. ]|[. ]$|' + _DEVICE)


def folder_names(manifest: Manifest) -> list[str]:
    """One a cluster. Different names never share a folder, even where letter case is ignored."""
    digits = len(str(manifest.n_clusters - 1))
    taken, chosen = {DOUBTFUL}, list[str]()
    for cluster, (name, group) in enumerate(zip(manifest.names, manifest.groups, strict=True)):
        if group != cluster:
            chosen.append(chosen[group])
            continue
        safe = _UNSAFE.sub("_", _shortened(name)) or f"cluster_{cluster:0{digits}}"
        while (key := unicodedata.normalize("NFC", safe.casefold())) in taken:
            safe += f"-{cluster}"
        taken.add(key)
        chosen.append(safe)
    return chosen


def allowed_here(name: str) -> str:
    """Leave a file's or a view's own name as it is, unless this system forbids it."""
    return _UNSAFE.sub("_", name) if sys.platform == "win32" else name


def stem_for(file: Path, ending: str, folder: Path) -> str:
    """Shorten a file's stem so that it fits in the folder, with that ending and any extension."""
    own = file.name if file.suffix[1:].isdecimal() else file.stem  # as in frame.001
    stem = allowed_here(_shortened(own).lstrip(".")) or "image"
    if sys.platform == "win32":
        room = (
            LONGEST_ON_WINDOWS - _units(f"{os.path.abspath(folder)}/{ending}") - LONGEST_EXTENSION
        )
        if room < 1:
            raise InputError(
                f"Windows takes paths of up to {LONGEST_ON_WINDOWS} characters, and the sorted "
                "files would pass that. Sort into a folder with a shorter path."
            )
        stem = stem.encode("utf-16-le")[: 2 * room].decode("utf-16-le", "ignore")
    return stem + ending


def _units(text: str) -> int:
    return len(text.encode("utf-16-le", "surrogatepass")) // 2


def _shortened(name: str) -> str:
    return os.fsencode(name)[:LONGEST_STEM].decode(errors="ignore")
