"""The reviewed clusters become a model, whole or not at all."""

from pathlib import Path

import numpy as np

from ..core.answers.answers_file import AnswersFile
from ..core.answers.last_pile import remember_paths, remember_sample
from ..core.answers.renaming import keep_old_names
from ..core.errors import ModelError
from ..core.model.fusion import Arrays
from ..core.model.manifest import Manifest
from ..core.model.model_folder import StrPath, changing, check_destination, write_model
from ..core.model.training_table import check_training_table, write_training_table
from ..export.answer_checks import check_answers
from ..export.checking import check_head
from ..export.head_swap import with_heads
from ..export.teaching import record_save
from .branching import tree_now
from .state import State

CHECKED_BATCHES = 2  # of answered inputs go through the whole graph


def save(state: State, folder: StrPath, replace: bool, inputs: list[Path]) -> Manifest:
    """`inputs` are tables that were read, which must not be written over."""
    is_own = Path(folder).resolve() == Path(state.model).resolve()
    check_destination(folder, replace or is_own)
    check_training_table(folder)
    with changing(state.model):
        old = state.on_disk()
        state.refresh()
        state.record_the_start()
        _check_none_is_overruled(state)
        tree = found[0] if (found := tree_now(state)) else None
        manifest, files = with_heads(state.model, old, state.clusters.heads, tree)
        manifest = described(manifest, state)
        for head, codes in zip(state.clusters.heads, state.subject.views, strict=True):
            check_head(head, codes[~np.isnan(codes[:, 0])])
        check_answers(
            manifest, files, state.pile.source, _hardest_answers(state), state.pile.stated
        )

        known = state.codes_of(list(state.book.marks.values()))
        with changing(folder):
            check_destination(folder, replace or is_own)
            state.file.copy_to(file := AnswersFile(folder))
            record_save(file, manifest, state.first, state.clusters, state.book, known)
            keep_old_names(file, old.names, manifest.names)
            write_model(folder, manifest, files, replace or is_own, keep_names=not is_own)
            if is_own:
                state.saved_as(manifest)
            _fill_run_folder(state, folder, manifest, inputs)
    return manifest


def described(manifest: Manifest, state: State) -> Manifest:
    names, rows = state.clusters.names, state.pile.row_of
    clusters = state.outputs["cluster"][rows[rows >= 0]]
    settings = {name: one for name, one in manifest.settings.items() if name != "answers"}
    changes = {
        "n_clusters": len(names),
        "names": names,
        "cluster_sizes": np.bincount(clusters, minlength=len(names)).tolist(),
        "settings": settings | ({"answers": n} if (n := len(state.course.answers)) else {}),
    }
    return manifest.model_copy(update=changes)


def outputs_by_id(state: State) -> Arrays:
    """An unreadable input has another's, for its error to blank."""
    return {name: one[state.pile.row_of] for name, one in state.outputs.items()}


def _check_none_is_overruled(state: State) -> None:
    if rows := state.overruled(state.clusters, state.outputs):
        ids = state.pile.ids_of(row for row in rows if row < len(state.pile))
        raise ModelError(
            f"The encoder cannot tell {ids[0] if ids else 'an earlier picture'} from another that "
            "has a different answer, so nothing was saved. Give both one name, or take one back."
        )


def _hardest_answers(state: State) -> dict[int, str]:
    """By their places in the source. Those that are pinned have the confidence of 1."""
    answered = [at for at, row in enumerate(state.pile.row_of) if row in state.course.answers]
    places = sorted(set(answered) - state.pile.changed(answered))
    places.sort(key=lambda at: -state.outputs["confidence"][state.pile.row_of[at]])
    places = places[: CHECKED_BATCHES * state.pile.intake.batch_size]
    return {at: state.course.answers[state.pile.row_of[at]][0] for at in places}


def _fill_run_folder(state: State, folder: StrPath, manifest: Manifest, inputs: list[Path]) -> None:
    pile, subject = state.pile, state.subject
    remember_paths(folder, pile.source)
    guessed = subject.first_outputs
    remember_sample(folder, state.first.model_id, guessed["embedding"], guessed["cluster"])
    inputs = [*inputs, *pile.source.read_from]
    write_training_table(folder, manifest, outputs_by_id(state), pile.ids, pile.errors, inputs)
