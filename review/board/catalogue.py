"""What is known of a pile before any answer, in a form that loads at once."""

import re
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from ...core.answers.keys import KEY_BYTES, Picture
from ...core.ids import path_of
from ...core.model.fusion import Codes, joined, views_in
from ..similarity import most_like

_ACCENTS = re.compile("[\u0300-\u036f]")

Rows = NDArray[np.int64]


@dataclass(frozen=True, eq=False)
class Catalogue:
    """Each input has a *place*. Those that prepare to the same pixels share a *row*."""

    key: str  # changes with any of the rest
    guess: str
    first_names: list[str]
    ids: list[str]  # by place
    errors: list[str]
    row_of: Rows  # -1 if it cannot be read
    keys: NDArray[np.uint8]  # (places, 2, KEY_BYTES), of the content and of the pixels
    first_clusters: Rows  # by row
    codes: Codes
    view_sizes: list[int]  # of their parts of a code

    def __len__(self) -> int:
        return len(self.codes)

    def places(self, row: int) -> list[int]:
        places, starts = self._by_row
        return places[starts[row] : starts[row + 1]]

    def pictures(self, row: int) -> list[Picture]:
        starts = self._by_row[1]
        return self._pictures[starts[row] : starts[row + 1]]

    def warm_up(self) -> None:
        """Makes what the first answer would have to wait for."""
        _ = self._pictures, self.rows_by_key

    def content_key(self, row: int) -> bytes:
        return bytes(self.keys[self.places(row)[0], 0])

    def rows_of(self, ids: Iterable[str]) -> list[int]:
        """Each once, and none for an id that this pile lacks."""
        rows = (self._rows_by_id.get(one, -1) for one in ids)
        return [row for row in dict.fromkeys(rows) if row >= 0]

    @cached_property
    def rows_by_key(self) -> dict[bytes, int]:
        """By either key. That of the unreadable is all zeros, and gives -1."""
        return dict(zip(self._keys, self.row_of.repeat(2).tolist(), strict=True))

    def search(self, text: str) -> list[int]:
        """The places whose id holds the text or ends it, whatever its case and accents."""
        wanted = _folded(text.strip()).replace("\\", "/")
        tails = {wanted[at + 1 :] for at, sign in enumerate(wanted) if sign == "/"}
        found = [at for at, one in enumerate(self._searched) if wanted and wanted in one]
        return found or [at for at, one in enumerate(self._searched) if one in tails]

    def most_like(self, row: int, count: int) -> list[int]:
        return most_like(self._joined, row, count)

    @cached_property
    def _joined(self) -> Codes:
        return joined(views_in(self.codes, self.view_sizes), self.first_clusters)

    @cached_property
    def _searched(self) -> list[str]:
        return [_folded(path_of(one)).replace("\\", "/") for one in self.ids]

    @cached_property
    def _pictures(self) -> list[Picture]:
        keys, ids = self._keys, self.ids
        return [Picture(keys[2 * at], keys[2 * at + 1], ids[at]) for at in self._by_row[0]]

    @cached_property
    def _keys(self) -> list[bytes]:
        return self.keys.view(f"V{KEY_BYTES}").ravel().tolist()  # type: ignore[no-any-return]

    @cached_property
    def _rows_by_id(self) -> dict[str, int]:
        return dict(zip(self.ids, self.row_of.tolist(), strict=True))

    @cached_property
    def _by_row(self) -> tuple[list[int], list[int]]:
        places = np.argsort(self.row_of, kind="stable")
        starts = np.searchsorted(self.row_of[places], np.arange(len(self) + 1))
        return places.tolist(), starts.tolist()


def _folded(text: str) -> str:
    return _ACCENTS.sub("", unicodedata.normalize("NFD", text.casefold()))
