"""A first look at the training data: which views it has, and what each one holds."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.sparse.csgraph import connected_components

from ...core.errors import InputError
from ...core.inputs.intake import AnyPreparation, Intake
from ...core.inputs.named_rows import header_of
from ...core.inputs.reading import Stated
from ...core.inputs.vectors import VectorPreparation, is_vector
from ...core.progress import Progress
from ...core.sources.reader import check_view_name
from ...core.sources.source import Source, spread
from ...core.sources.spread_source import SpreadSource
from ...core.sources.survey import LEAST_SIDE, SAMPLE, Survey, survey
from ...core.sources.view_columns import columns_of

LARGEST_DEFAULT_SIDE = 32
LARGEST_FOR_A_STRIP = 64  # by 16, which is as many pixels

Seen = Survey | VectorPreparation


def look_at(source: Source, stated: Stated, progress: Progress) -> dict[str, Seen]:
    """Data with no named views is called after what it holds."""
    for name, count in source.views().items():
        check_view_name(name)
        if not count:
            raise InputError(f"No sample has the view {name}. Leave it out.")
    names = list(source.views())
    seen = []
    for name, column in zip(names or [""], columns_of(source, names), strict=True):
        one, remarks = _look_at_one(column, stated)
        seen.append(one)
        for remark in filter(None, remarks):
            progress.say(f"View {name}: {remark}" if name else remark)
    names = names or ["images" if isinstance(seen[0], Survey) else "features"]
    return dict(zip(names, seen, strict=True))


def _look_at_one(source: Source, stated: Stated) -> tuple[Seen, list[str]]:
    """And what the user should know of it."""
    if isinstance(source, SpreadSource):
        return source.by.preparation, []
    first = next(source.batches(16))
    if 2 * sum(map(is_vector, first.items)) > len(first.items):
        if (header := header_of(first.items[0])).refusal:
            raise InputError(header.refusal)
        return VectorPreparation.of(source.take(spread(len(source), SAMPLE))), [header.remark]
    found = survey(source, stated)
    return found, found.remarks


def own_preparation(seen: Seen, size: int | None, crop: bool, least: int = 1) -> AnyPreparation:
    """For a network that trains from scratch. `least` bounds the default size."""
    if not isinstance(seen, Survey):
        return seen
    short, long = sorted((seen.height, seen.width))
    for_a_strip = min(round(LEAST_SIDE * long / short), LARGEST_FOR_A_STRIP)
    usual = max(least, min(long, max(LARGEST_DEFAULT_SIDE, for_a_strip)))
    return seen.preparation(size or usual, crop)


def check_linked(present: NDArray[np.bool_], names: list[str], least: int) -> None:
    """Only samples that have two views can show which clusters of one are those of the other."""
    shared = present.T.astype(np.int64) @ present
    count, parts = connected_components(shared >= least, directed=False)
    if count > 1:
        other = int(np.flatnonzero(parts != parts[0])[0])
        raise InputError(
            f"Only {shared[0, other]:,} readable samples have both {names[0]} and {names[other]}, "
            f"and {least} clusters need at least {least}. Files pair when their paths inside the "
            "folders are the same but for the extension: check their names."
        )


@dataclass(frozen=True)
class ReadSummary:
    """What was read, for the summary."""

    intake: Intake
    present: NDArray[np.bool_]  # of the readable samples
    errors: list[str]
    passed_over: str

    def __str__(self) -> str:
        text = f"Read {len(self.present):,} {self.intake.noun} as {self.intake}."
        if len(self.intake) > 1:
            lacking = zip(self.intake.names, (~self.present).sum(0), strict=True)
            counts = "".join(f", {count:,} lack {name}" for name, count in lacking if count)
            text += f" {self.present.all(1).sum():,} have every view{counts}."
        if failed := [error for error in self.errors if error]:
            text += f" {len(failed):,} could not be read (the first: {failed[0]})."
        if self.passed_over:
            text += f" Passed over {self.passed_over}."
        return text
