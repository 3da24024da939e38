"""From an id as a person writes it to its row."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator

from ..ids import path_of
from ..sources.folder_source import without_extension

_WHOLE_NUMBER = re.compile(r"0*(\d+)(?:[.,]00?)?")  # 1,000 and 1.000 could be a thousand
_ABSOLUTE = re.compile(r"/|~/|[a-z]:/")


class IdLookup:
    """Backslashes, letter case, the extension and the folders up to DATA make no difference."""

    def __init__(self, ids: list[str], by_row_too: bool = False) -> None:
        self.ids = ids
        self._exact = {one: row for row, one in enumerate(ids)}
        if by_row_too:
            self._exact |= {str(row): row for row in range(len(ids))}
        self._paths, self._short = (
            defaultdict[str, list[int]](list),
            defaultdict[str, list[int]](list),
        )
        for row, one in enumerate(ids):
            path = _folded(path_of(one))
            self._paths[path].append(row)
            name = path.rpartition("/")[2]
            for short in {without_extension(path), name, without_extension(name)}:
                self._short[short].append(row)
        self._usual_prefix = ""

    def learn_prefix(self, written: Iterable[str]) -> None:
        """A folder before an id is DATA's own if most lines have it. Otherwise it is a mistake."""
        usual = Counter(next(self._splits(one), ("",))[0] for one in written).most_common(1)
        self._usual_prefix = usual[0][0] if usual else ""

    def rows_of(self, written: str) -> list[int]:
        """Empty if it is unknown, and several if it is ambiguous."""
        if written in self._exact:
            return [self._exact[written]]
        for prefix, rows in self._splits(written):
            if prefix in ("", self._usual_prefix) or _ABSOLUTE.match(prefix):
                return rows
        if (number := _WHOLE_NUMBER.fullmatch(written)) and number[1] in self._exact:
            return [self._exact[number[1]]]
        return self._short.get(_folded(written), [])

    def _splits(self, written: str) -> Iterator[tuple[str, list[int]]]:
        """Each way to read it as some folders and then an id, the longest id first."""
        parts = _folded(written).split("/")
        for count in range(len(parts)):
            path = "/".join(parts[count:])
            for spelling in (path, _folded(path_of(path)), without_extension(path)):
                if spelling in self._paths:
                    yield "".join(f"{part}/" for part in parts[:count]), self._paths[spelling]


def _folded(path: str) -> str:
    path = re.sub(r"[\\/]+", "/", unicodedata.normalize("NFC", path).casefold())
    return path.removeprefix("./")
