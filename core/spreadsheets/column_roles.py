"""Which of a table's columns are features, which is the id, and which the true label."""

import re
from collections import Counter
from dataclasses import dataclass
from typing import Any, Self

import pyarrow as pa
import pyarrow.compute as pc

from ..errors import InputError
from ..inputs.named_rows import listed

_ID = re.compile(r"(?i:id)")
_AN_ID = re.compile(r"(?i:.*[\W_]id|id[\W_].*|uuid)|.*[a-z]I[dD]")  # unless it holds fractions
_INDEX = re.compile(r"|#|Unnamed: \d+|__index_level_\d+__")
# These are ids only if no two rows share a value.
_MAYBE_ID = re.compile(
    r"(?i:(file|image|img|sample|item|row|node)[\W_]?(name|path)?|name|path|index|key)"
)
_LABEL = re.compile(r"(?i:labels?|class|target)")
_EMBEDDING = re.compile(r"(?i)embedding(_\d+)?(_[xy])?")
# What `dcspc label` writes says what a model made of a sample, and not what the sample is.
_SCORES = {"cluster", "confidence", "outlier_score"}
_RESULTS = _SCORES | {"name", "outlier", "error", "runner_up", "runner_up_score"}
COUNTER_FROM = 5  # rows that count up by one are a numbering, not a measurement


def is_heading(cell: str) -> bool:
    return any(one.fullmatch(cell) for one in (_ID, _AN_ID, _MAYBE_ID, _LABEL))


def stays_text(name: str, cells: Any) -> bool:
    """Ids keep their leading zeros, and all their digits."""
    if any(one.fullmatch(name) for one in (_ID, _INDEX, _LABEL)):
        return True
    if not is_heading(name) or pc.any(pc.match_substring_regex(cells, r"^-?\d*[.,]\d+$")).as_py():
        return False
    return bool(_AN_ID.fullmatch(name)) or could_be_id(cells.filter(pc.not_equal(cells, "")))


def is_numeric(kind: Any) -> bool:
    checks = (pa.types.is_integer, pa.types.is_floating, pa.types.is_boolean, pa.types.is_decimal)
    return any(check(kind) for check in checks)


def is_list(kind: Any) -> bool:
    checks = (pa.types.is_list, pa.types.is_large_list, pa.types.is_fixed_size_list)
    return any(check(kind) for check in checks) and is_numeric(kind.value_type)


def _is_discrete(column: Any) -> bool:
    """Text or whole numbers."""
    if pa.types.is_nested(column.type) or pa.types.is_null(column.type):
        return False
    return not is_numeric(column.type) or all(
        one % 1 == 0 for one in column.drop_null().to_pylist()
    )


def could_be_id(column: Any) -> bool:
    return (
        _is_discrete(column)
        and len(set(values := column.drop_null().to_pylist())) == len(values) > 0
    )


@dataclass(frozen=True)
class Roles:
    features: list[int]
    id: int | None
    label: int | None
    not_numbers: list[int]

    @classmethod
    def of(cls, table: pa.Table, origin: object, is_file: bool) -> Self:
        """From a table's first rows."""
        names, columns = [name.strip() for name in table.column_names], table.columns
        if repeated := [name for name, count in Counter(names).items() if name and count > 1]:
            raise InputError(
                f"{origin} has {listed(repeated)} twice. Give each column its own name."
            )

        def called(pattern: re.Pattern[str]) -> list[int]:
            return [at for at, name in enumerate(names) if pattern.fullmatch(name)]

        taken = {*called(_ID), *called(_INDEX), *called(_LABEL)}
        taken |= {at for at in called(_AN_ID) if _is_discrete(columns[at])}
        plain = [re.sub(r"_[xy]$", "", name.lower()) for name in names]  # as a merge leaves them
        if called(_EMBEDDING) or _SCORES.issubset(plain):
            taken |= {at for at, name in enumerate(plain) if name in _RESULTS}
        free = [at for at in range(len(names)) if at not in taken]
        numbers = [at for at in free if is_numeric(columns[at].type) or is_list(columns[at].type)]
        texts = [
            at for at in free if not (is_numeric(columns[at].type) or is_list(columns[at].type))
        ]
        counter = [0] if is_file and numbers[:1] == [0] and _counts_up(columns[0]) else []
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
        if not features and _SCORES.issubset(names):
            raise InputError(
                f"{origin} holds labels, and no features. Write it with dcspc label --embeddings."
            )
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
    return bool(values[0] in (0, 1) and (values[1:] - values[:-1] == 1).all())
