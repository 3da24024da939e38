"""Keeps a model's names and its answers file in step."""

from ..model.manifest import Manifest
from .answers_file import AnswersFile
from .book import Book
from .steps import Edit, Step


def keep_old_names(file: AnswersFile, old: list[str], new: list[str]) -> None:
    """So that `correct` can tell a table's old names from its edits."""
    if any(name and new[at : at + 1] != [name] for at, name in enumerate(old)):
        file.note("names", old)


def record_naming(file: AnswersFile, old: list[str], manifest: Manifest) -> None:
    """A class whose clusters all get one new name takes its answers along."""
    keep_old_names(file, old, new := manifest.names)
    if old == new or not (found := file.saved(manifest.model_id)):
        return
    (saved, weights), edit = found, Edit()
    for group, before, after in zip(saved.groups, old, new, strict=True):
        if before != after and group is not None:
            edit.names[group] = after
        heirs = {now for was, now in zip(old, new, strict=True) if was == before}
        if before and after and before != after and len(heirs) == 1:
            edit.renames[before] = after
    book = Book(file, saved.guess)
    was_current = book.checksum == saved.steps
    file.add(Step("rename" if edit.renames else "name", saved.guess, edit=edit), {})
    book.refresh()
    changes = {"names": new} | ({"steps": book.checksum} if was_current else {})
    file.add_saved(manifest.model_id, saved.model_copy(update=changes), weights, {})


def names_with_edits(file: AnswersFile, manifest: Manifest) -> list[str]:
    """The clusters' names, with those that have been given but not saved."""
    if not (found := file.saved(manifest.model_id)):
        return manifest.names
    saved, names = found[0], manifest.names
    for step in Book(file, saved.guess).regroupings_since(saved.steps):
        names = [
            step.edit.names.get(-1 if group is None else group, step.edit.renames.get(name, name))
            for group, name in zip(saved.groups, names, strict=True)
        ]
    return names
