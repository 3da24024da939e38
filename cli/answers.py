import sys
from pathlib import Path
from typing import Annotated

from typer import Option

from . import options
from .options import say


def answers(
    model: options.Model,
    data: options.Data = None,
    views: options.Views = None,
    output: Annotated[
        Path | None, Option("--output", "-o", help="A .csv file. Default: standard output.")
    ] = None,
    undo: Annotated[
        bool, Option("--undo", help="Take back the last correction, and save the model.")
    ] = False,
) -> None:
    """List the answers that a model has been given, or undo the last ones."""
    from ..core.answers.answers_file import AnswersFile
    from ..core.answers.book import Book
    from ..core.answers.table import answers_csv, write_answers
    from ..core.model.model_folder import read_manifest

    read_manifest(model)
    if undo or data or views:  # the ids are then those that the pictures have now
        from ..review import Review

        review = Review(model, options.open_source(data, views) if data or views else None)
        if undo:
            before, action = review.answers(), review.undo()
            if action:
                review.save()
            count = len({one for one, _ in before.items() ^ review.answers().items()})
            say(
                f"Undid the last step, and saved. Answers changed: {count:,}."
                if action
                else "There is nothing to undo."
            )
            return
        given = review.answers()
    else:
        given = {one.picture.id: one.name or "" for one in Book(AnswersFile(model)).answers()}
    if output:
        write_answers(given, output)
        say(f"Answers: {output} ({len(given):,})")
    else:
        sys.stdout.buffer.write(answers_csv(given))
