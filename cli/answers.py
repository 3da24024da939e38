import sys
from pathlib import Path
from typing import Annotated

from typer import Option

from ..core.errors import InputError
from . import options
from .options import say


def answers(
    model: options.Model,
    data: options.Data = None,
    views: options.Views = None,
    edges: options.Edges = None,
    output: Annotated[
        Path | None, Option("--output", "-o", help="A .csv file. Default: standard output.")
    ] = None,
    undo: Annotated[
        bool, Option("--undo", help="Take back the last correction, and save the model.")
    ] = False,
) -> None:
    """List the answers that a model has been given, or undo the last ones."""
    from ..core.answers.answers_file import AnswersFile
    from ..core.answers.book import book_of
    from ..core.answers.table import answers_csv, write_answers
    from ..core.model.model_folder import read_manifest

    book = book_of(AnswersFile(model), read_manifest(model))
    given = [(one.picture.id, one.name or "") for one in book.answers()]
    if undo:
        from ..review import Review

        review = Review(
            model, options.open_source(data, views, edges) if data or views or edges else None
        )
        if not (action := review.undo()):
            return say("There is nothing to undo.")
        review.save()
        book.refresh()
        return say(
            f"Undid the last step ({action}), and saved. Answers left: {len(book.answers()):,}."
        )
    if data or views or edges:
        raise InputError("DATA is the pile to save with after --undo. Leave it out.")
    if output:
        write_answers(given, output)
        return say(f"Answers: {output} ({len(given):,})")
    sys.stdout.buffer.write(answers_csv(given))
    return None
