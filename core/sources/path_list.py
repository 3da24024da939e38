"""A text file that lists images and folders, one a line."""

import logging
import os
from pathlib import Path
from urllib.parse import urlsplit

from ..errors import InputError
from ..spreadsheets.sheets import JUDGED_ON, encoding_of, read_bytes
from .folder_source import is_named_as_image

LARGEST_BYTES = 2**30
TABLE_SUFFIXES = (".csv", ".tsv")

log = logging.getLogger("dcspc")


def lists_paths(file: Path) -> bool:
    """Whether its first lines name an image that exists, or mostly name things that do."""
    with file.open("rb") as stream:
        entries = _entries_in(stream.read(2**16), file)[:JUDGED_ON]
    found = max((_found(base, entries) for base in _bases(file)), key=len)
    is_table = file.suffix.lower() in TABLE_SUFFIXES  # where 3 is a number, and not the folder 3
    return any(map(is_named_as_image, found)) or (not is_table and 2 * len(found) > len(entries))


def read_paths(file: Path) -> list[str]:
    """Relative ones start from the list's folder or from the working folder, whichever has them."""
    entries = _entries_in(read_bytes(file, LARGEST_BYTES, "Split it."), file)
    found = {base: _found(base, entries[:JUDGED_ON]) for base in _bases(file)}
    best = max(found, key=lambda base: len(found[base]))
    for base, paths in found.items():
        if len(paths) == len(found[best]) and not all(map(os.path.samefile, paths, found[best])):
            raise InputError(
                f"The paths in {file} could start from {best} or from {base}. "
                "Make them absolute, or run the command in the list's folder."
            )
    paths = [_located(best, entry) for entry in entries]
    is_heading = not os.path.lexists(paths[0]) and not set(entries[0]) & set("./\\")
    if is_heading:
        log.warning("%s: passed over its first line, %r (a heading).", file, entries[0][:80])
    return paths[is_heading:]


def _bases(file: Path) -> list[str]:
    return list(dict.fromkeys([os.path.dirname(os.path.abspath(file)), os.getcwd()]))


def _entries_in(content: bytes, file: Path) -> list[str]:
    """`find` writes names byte for byte as they are on the disk, which need be in no encoding."""
    texts = (
        content.decode(encoding_of(content), "replace"),
        content.decode(errors="surrogateescape"),
    )

    def found(text: str) -> int:
        return sum(len(_found(base, _entries(text)[:JUDGED_ON])) for base in _bases(file))

    return _entries(texts[0] if texts[0] == texts[1] else max(texts, key=found))


def _entries(text: str) -> list[str]:
    lines = (line.strip(" \t\ufeff\u200b\xa0") for line in text.replace("\r", "\n").split("\n"))
    return [line for line in lines if line and not line.startswith("# ") and "\0" not in line]


def _found(base: str, entries: list[str]) -> list[str]:
    return [path for entry in entries if os.path.exists(path := _located(base, entry))]


def _located(base: str, entry: str) -> str:
    """As it stands if that exists, and else as Windows, a shell or a file manager copies paths."""
    if os.path.lexists(path := os.path.join(base, entry)):
        return path
    if len(entry) > 2 and entry[0] == entry[-1] and entry[0] in "\"'":
        entry = entry[1:-1]
    if entry.startswith("file://"):
        from urllib.request import url2pathname  # which brings in HTTP and TLS

        entry = url2pathname(urlsplit(entry).path)
    return os.path.join(base, os.path.expanduser(entry.replace("\\", "/")))
