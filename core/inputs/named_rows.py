"""Feature vectors that know their columns' names, so that a model can match them to its own."""

import unicodedata
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..errors import InputError


@dataclass(frozen=True, eq=False)
class Header:
    names: tuple[str, ...] | None  # of the features, if the table has any names
    spare: tuple[str, ...] = ()  # columns that follow the features, for a model that names them
    remark: str = ""  # for training: what became of the other columns
    refusal: str = ""  # why it can be labelled, but not trained on


class NamedRows(np.ndarray):
    """(N, D), or one row of that."""

    header: Header

    def __array_finalize__(self, original: Any) -> None:
        self.header = getattr(original, "header", NO_HEADER)


NO_HEADER = Header(None)


def named(rows: NDArray[Any], header: Header) -> NamedRows:
    view = rows.view(NamedRows)
    view.header = header
    return view


def features_alone(item: Any) -> Any:
    """A table's row without its index, label and other spare columns."""
    spare = len(item.header.spare) if isinstance(item, NamedRows) else 0
    return item[:-spare] if spare else item


def header_of(item: object) -> Header:
    if isinstance(item, NamedRows):
        return item.header
    names = getattr(item, "index", None)  # of a DataFrame's row
    if names is not None and getattr(names, "inferred_type", None) == "string":
        return Header(tuple(name.strip() for name in names))
    return NO_HEADER


@lru_cache(16)
def places_of(wanted: tuple[str, ...], given: tuple[str, ...]) -> list[int]:
    """Letter case and spacing count only where two names differ in nothing else."""
    exact, loose = {name: at for at, name in enumerate(given)}, dict[str, int]()
    taken = set(wanted)
    for at, name in enumerate(given):
        if name not in taken:
            loose[_folded(name)] = -1 if _folded(name) in loose else at
    places = [exact.get(name, loose.get(_folded(name), -1)) for name in wanted]
    if missing := [name for name, at in zip(wanted, places, strict=True) if at < 0]:
        raise InputError(
            f"The model was trained on {listed(missing)}, and the table has no such column. "
            "Add what is missing, or mend the headings."
        )
    return places


def listed(names: list[str]) -> str:
    more = f" and {len(names) - 5:,} more" if len(names) > 5 else ""
    return ", ".join(repr(name[:60]) for name in names[:5]) + more


def _folded(name: str) -> str:
    return "_".join(unicodedata.normalize("NFKC", name).casefold().split())
