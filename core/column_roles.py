"""Which of a table's columns are features, which is the id, and which the true label."""

import re
from collections import Counter
from dataclasses import dataclass
from typing import Any, Self

import pyarrow as pa
import pyarrow.compute as pc

from .errors import InputError
from .named_rows import listed

# These are never features. Their first match is the id, unless a better one is.
_ID = re.compile(r"(?i:id)")
_AN_ID = re.compile(r"(?i:.*[\W_]id|id[\W_].*|uuid)|.*[a-z]I[dD]")
_INDEX = re.compile(r"|#|Unnamed: \d+|__index_level_\d+__")
# These are ids only if no two rows share a value.
_MAYBE_ID = re.compile(
    r"(?i:(file|image|img|sample|item|row)[\W_]?(name|path)?|name|path|index|key)"
)
_LABEL = re.compile(r"(?i:labels?|class|target)")
COUNTER_FROM = 5  # rows that count up by one are a numbering, not a measurement


def is_never_a_feature(name: str) -> bool:
    return any(one.fullmatch(name) for one in (_ID, _AN_ID, _INDEX, _LABEL))


def is_heading(cell: str) -> bool:
    return bool(_ID.fullmatch(cell) or _LABEL.fullmatch(cell) or _MAYBE_ID.fullmatch(cell))


def is_numeric(kind: Any) -> bool:
    checks = (pa.types.is_integer, pa.types.is_floating, pa.types.is_boolean, pa.types.is_decimal)
    return any(check(kind) for check in checks)


def is_list(kind: Any) -> bool:
    checks = (pa.types.is_list, pa.types.is_large_list, pa.types.is_fixed_size_list)
    return any(check(kind) for check in checks) and is_numeric(kind.value_type)


def could_be_id(column: Any) -> bool:
    """Text or whole numbers, all different."""
    if pa.types.is_nested(column.type) or pa.types.is_null(column.type):
        return False
    values = column.drop_null().to_pylist()
    is_whole = not is_numeric(column.type) or all(one % 1 == 0 for one in values)
    return is_whole and len(set(values)) == len(values) > 0


@dataclass(frozen=True)
class Roles:
    features: list[int]
    id: int | None
    label: int | None
    not_numbers: list[int]

    @classmethod
    def of(cls, table: pa.Table, origin: object) -> Self:
        """From a table's first rows."""
        names, columns = [name.strip() for name in table.column_names], table.columns
        if repeated := [name for name, count in Counter(names).items() if name and count > 1]:
            raise InputError(
                f"{origin} has {listed(repeated)} twice. Give each column its own name."
            )

        def called(pattern: re.Pattern[str]) -> list[int]:
            return [at for at, name in enumerate(names) if pattern.fullmatch(name)]

        free = [at for at, name in enumerate(names) if not is_never_a_feature(name)]
        numbers = [at for at in free if is_numeric(columns[at].type) or is_list(columns[at].type)]
        texts = [at for at in free if at not in set(numbers)] if len(numbers) < len(free) else []
        counter = [0] if numbers[:1] == [0] and _counts_up(columns[0]) else []
        unique = [at for at in called(_MAYBE_ID) if could_be_id(columns[at])]
        ids = [
            *called(_ID),
            *(at for at in called(_AN_ID) if could_be_id(columns[at])),
            *unique,
            *(at for at in called(_INDEX) if could_be_id(columns[at])),
            *(at for at in texts[:1] if could_be_id(columns[at])),
            *counter,
        ]
        features = [at for at in numbers if at not in unique + counter]
        if not features:
            raise InputError(
                f"{origin} has no column of numbers, only {listed(names)}. Give a table of "
                "features, or a list of images with one path a line."
            )
        own = next(iter(ids), None)
        others = [at for at in texts if at != own]
        return cls(features, own, next(iter(called(_LABEL)), None), others)


def _counts_up(column: Any) -> bool:
    if len(column) < COUNTER_FROM or column.null_count or not could_be_id(column):
        return False
    values = pc.cast(column, pa.float64(), safe=False).to_numpy()
    return bool((values[1:] - values[:-1] == 1).all())
