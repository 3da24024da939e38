"""Examples that are given to a retraining, where they are really answers about the old model."""

import logging
from pathlib import Path

from ..core.answers.answers_file import AnswersFile
from ..core.answers.book import Book
from ..core.answers.steps import Mark, Step
from ..core.errors import InputError, ModelError
from ..core.model.model_folder import read_manifest
from ..core.sources.source import Source
from ..core.sources.spread_source import for_model
from .teaching import seen_by
from .weights import load_model

log = logging.getLogger("dcspc")


def keep_as_answers(examples: dict[int, str], source: Source, folder: Path) -> bool:
    """Whether they correct the model in `folder`: most give one of its images another of its names.

    Such examples are all hard cases, and clusters that were started from them would be worse.
    Any other replaces an answer too, unless that has replaced this very example before.
    """
    book = Book(file := AnswersFile(folder))
    try:
        names = read_manifest(folder).names
        if not (book.marks or set(names) & set(examples.values())):
            return False
        old = load_model(folder)
        seen = seen_by(old, for_model(source, old.spreading, strict=False), sorted(examples))
    except (InputError, ModelError):  # the old model cannot read the new data
        return False
    marks = [Mark(one.picture, examples[row]) for row, one in seen.items()]
    guessed = [names[one.cluster] for one in seen.values()]
    answered = [book.marks.get(one.picture.content, Mark(one.picture, None)).name for one in marks]
    asked = book.asked_for
    # What an earlier run has kept counts too, or the same command would take another course.
    corrections = sum(
        bool(answer or (guess and one.name != guess and one.name in names))
        and one.picture.content not in asked
        for one, guess, answer in zip(marks, guessed, answered, strict=True)
    )
    are_corrections = len(seen) == len(examples) and 2 * corrections > len(examples)
    new = []
    for one, answer in zip(marks, answered, strict=True):
        if answer not in (None, one.name) and (one.picture.content, one.name) in book.ever_given:
            log.warning("%s keeps its later answer, %s.", one.picture.id, answer)
        elif answer != one.name and (answer or are_corrections):
            new.append(one)
    if new:
        file.add(Step("answer", "", new), {})
    return are_corrections
