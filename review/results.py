"""A review's labels as a table, or as folders."""

from pathlib import Path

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
        tables.write([_without_aside(state, labels)], out, form)


def sort_into(state: State, labels: Labels, folder: Path, copy: bool) -> int:
    sorter, pile = Sorter(folder, copy=copy), state.pile
    parts, manifest = [_without_aside(state, labels)], saving.described(state.manifest, state)
    with (
        sorter.claimed(),
        sorter.staged(pile.source, parts, manifest, pile.stated, Progress(False)),
    ):
        return sorter.sorted


def _without_aside(state: State, labels: Labels) -> Labels:
    aside, rows = (
        set(state.course.aside),
        zip(state.pile.row_of.tolist(), labels.error, strict=True),
    )
    return labels.with_errors([SET_ASIDE if row in aside else error for row, error in rows])
