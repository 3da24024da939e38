"""Examples that are given to a retraining, where they are really answers about the old model."""

from pathlib import Path

from ..core.answers.answers_file import AnswersFile
from ..core.answers.book import Book
from ..core.answers.steps import Mark, Step
from ..core.errors import InputError, ModelError
from ..core.model.model_folder import read_manifest
from ..core.sources.source import Source
from .answered import seen_by
from .weights import load_model


def keep_as_answers(examples: dict[int, str], source: Source, folder: Path) -> bool:
    """Whether they correct the model in `folder`: most give one of its images another of its names.

    Such examples are all hard cases, and clusters that were started from them would be worse.
    Others become answers only beside answers, which would otherwise outweigh them.
    """
    file = AnswersFile(folder)
    marks = Book(file).marks
    try:
        names = read_manifest(folder).names
        if not (marks or set(names) & set(examples.values())):
            return False
        seen = seen_by(load_model(folder), source, sorted(examples))
    except (InputError, ModelError):  # the old model cannot read the new data
        return False
    moved = sum(
        (names[at] and examples[row] in set(names) - {names[at]}) or 0
        for row, (_, at, _) in seen.items()
    )
    are_corrections = 2 * moved > len(examples)
    new = [
        Mark(picture, examples[row], asked=not are_corrections)
        for row, (picture, _, _) in seen.items()
        if are_corrections or picture.content not in marks
    ]
    if new and (are_corrections or marks):
        file.add(Step("answer", "", new), {})
    # The same command again must take the same course, though the model now agrees with them.
    known = [marks.get(picture.content) for picture, _, _ in seen.values()]
    return are_corrections or all(one and not one.asked for one in known)
