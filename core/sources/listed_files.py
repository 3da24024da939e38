"""Several folders and files as one set."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path

from ..errors import InputError
from ..inputs.vectors import is_vector
from .folder_source import OUTPUT_MARKER, FolderSource, Kind, is_leftover


class ListedFiles(FolderSource):
    """In the order given, each file once, under its path from the deepest folder that holds all."""

    may_repeat = True

    def __init__(self, paths: Sequence[str | os.PathLike[str]]) -> None:
        self._paths = [os.path.abspath(os.path.expanduser(one)) for one in paths]
        folders = {one if os.path.isdir(one) else os.path.dirname(one) for one in self._paths}
        try:  # a mistyped line does not change the ids of the others
            root = os.path.commonpath(list(filter(os.path.isdir, folders)) or list(folders))
        except ValueError:
            raise InputError(
                "The paths are on different drives. Give one drive's at a time."
            ) from None
        super().__init__(Path(root))
        self.opened_as = self._paths

    def _files(self, kind: Kind) -> Iterator[tuple[int, str]]:
        seen, known = set[Path](), dict[str, bool]()
        for place, path in enumerate(self._paths):
            relative = os.path.relpath(path, self.root).replace(os.sep, "/")
            if os.path.isdir(path):
                if not self._is_passed_over(relative, known):
                    start = "" if relative == "." else f"{relative}/"
                    yield from ((place, one) for one in self._walk(kind, start, seen))
            elif not self._is_passed_over(os.path.dirname(relative), known):
                if _earns_a_row(path, kind):
                    yield place, relative
                else:
                    self.other_files += 1

    def _is_passed_over(self, relative: str, known: dict[str, bool]) -> bool:
        """A shell's * and `find` name such folders too."""
        if relative not in known and relative not in ("", "."):
            parent, name = os.path.split(relative)
            known[relative] = self._is_passed_over(parent, known)
            if not known[relative] and (
                is_leftover(name) or (self.root / relative / OUTPUT_MARKER).exists()
            ):
                known[relative] = True
                self.other_folders[name] += 1
        return known.get(relative, False)


def _earns_a_row(path: str, kind: Kind) -> bool:
    if not os.path.exists(path):  # the row holds its error
        return is_vector(path) == (kind is is_vector)
    is_resource_fork = os.path.basename(path).startswith("._")
    return os.path.isfile(path) and not is_resource_fork and kind(path)
