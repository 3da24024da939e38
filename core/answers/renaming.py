"""Keeps a model's names and its answers file in step."""

import logging
from contextlib import suppress

from ..errors import InputError
from ..model.manifest import Manifest
from .answers_file import AnswersFile
from .book import Book
from .steps import Edit, Saved, Step

log = logging.getLogger("dcspc")


def keep_old_names(file: AnswersFile, old: list[str], new: list[str]) -> None:
    """So that `correct` can tell a table's old names from its edits."""
    if any(name and new[at : at + 1] != [name] for at, name in enumerate(old)):
        with suppress(InputError):  # one who cannot write there cannot correct either
            file.note("names", old)


def record_naming(file: AnswersFile, old: list[str], manifest: Manifest) -> None:
    """Raises if an answered image would be served under another name than its answer."""
    new, found = manifest.names, file.saved(manifest.model_id)
    if found and (changed := {at: name for at, name in enumerate(new) if name != old[at]}):
        saved, weights = found
        book = Book(file, saved.guess)
        was_current = book.checksum == saved.steps
        edit = Edit(renames=_renames(old, new, saved, book))
        edit.names = {
            g: name for at, name in changed.items() if (g := saved.groups[at]) is not None
        }
        file.add(Step("rename" if edit.renames else "name", saved.guess, edit=edit), {})
        book.refresh()
        saved.names = [changed.get(at, name) for at, name in enumerate(saved.names)]
        saved.steps = book.checksum if was_current else saved.steps
        file.add_saved(manifest.model_id, saved, weights, {})
    keep_old_names(file, old, new)


def _renames(old: list[str], new: list[str], saved: Saved, book: Book) -> dict[str, str]:
    """A class that has learned answers is renamed whole, and takes them along."""
    renames, answered = {}, {one.name for one in book.answers() if not one.is_example}
    for cluster, (before, after) in enumerate(zip(old, new, strict=True)):
        if before == after or not saved.answered[cluster]:
            continue
        is_whole = [name == before for name in old] == [name == after for name in new]
        if after and is_whole:
            renames[before] = after
        elif before in answered:
            raise InputError(
                f"Cluster {cluster} holds images whose answer is {before!r}, so nothing was "
                "changed. Give all clusters of that name one new name that no other has. Or "
                "use `name`, `rename` or `merge` of a Review, which can be undone."
            )
    for before in filter(answered.__contains__, renames):
        log.warning("The answers that were %s are now %s.", before, renames[before])
    return renames


def names_with_edits(file: AnswersFile, manifest: Manifest) -> list[str]:
    """The clusters' names, with those that have been given but not saved."""
    if not (found := file.saved(manifest.model_id)):
        return manifest.names
    saved = found[0]
    names = [own or served for own, served in zip(saved.names, manifest.names, strict=True)]
    for step in Book(file, saved.guess).regroupings_since(saved.steps):
        names = [
            step.edit.names.get(-1 if group is None else group, step.edit.renames.get(name, name))
            for group, name in zip(saved.groups, names, strict=True)
        ]
    return names
