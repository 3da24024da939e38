"""A review's labels as a table, or as folders."""

from pathlib import Path

import numpy as np

from ..core.answers.keys import CHANGED
from ..core.files import check_output
from ..core.model import tables
from ..core.model.labels import Labels
from ..core.model.table_files import replacing_table
from ..core.progress import Progress
from ..serve.jobs.sorting import Sorter
from . import saving
from .state import State

SET_ASIDE = "set aside"  # in the error column


def write_table(state: State, labels: Labels, path: Path, inputs: list[Path]) -> None:
    form = tables.format_of(path)
    check_output(path, False, "a table from dcspc", tables.is_ours)
    with replacing_table(path, [*inputs, *state.pile.source.read_from]) as out:
        tables.write([_exported(state, labels)], out, form)


def sort_into(state: State, labels: Labels, sorter: Sorter) -> int:
    pile = state.pile
    parts, manifest = [_exported(state, labels)], saving.described(state.manifest, state)
    with (
        sorter.claimed(),
        sorter.staged(pile.source, parts, manifest, pile.stated, Progress(False)),
    ):
        return sorter.sorted


def _exported(state: State, labels: Labels) -> Labels:
    errors = list(labels.error)
    for at in state.pile.changed(range(len(errors))):
        errors[at] = CHANGED
    for at in np.flatnonzero(np.isin(state.pile.row_of, state.course.aside)).tolist():
        errors[at] = SET_ASIDE
    return labels.with_errors(errors)
