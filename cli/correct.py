from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from . import options
from .options import say

TABLE_HELP = "A labels table with names edited, or a table of id and name."


def correct(
    model: options.Model,
    table: Annotated[Path, Argument(metavar="TABLE", exists=True, dir_okay=False, help=TABLE_HELP)],
    data: options.Data = None,
    views: options.Views = None,
    edges: options.Edges = None,
    output: Annotated[
        Path | None, Option("--output", "-o", help="A new model folder. Default: MODEL itself.")
    ] = None,
    replace: Annotated[bool, Option("--replace", help="Replace a model at --output.")] = False,
    value_range: options.ValueRange = None,
    bands: options.Bands = None,
    frame: options.Frame = None,
    device: options.Device = "auto",
) -> None:
    """Teach a model your corrections. Without DATA, they are of the last pile."""
    from ..core.model.model_folder import check_destination, run_folder
    from ..core.model.training_table import TABLE, check_training_table

    folder = output or model
    check_destination(folder, replace or folder.resolve() == model.resolve())
    check_training_table(folder)
    source = options.open_source(data, views, edges) if data or views or edges else None
    from ..review import Review

    stated = options.stated(value_range, bands, frame)
    review = Review(model, source, device=device, verbose=True, **stated)
    say(correction := review.correct(table))
    if output or not review.is_saved:
        review.save(folder, replace=replace)
        say(f"Model:  {folder}\nLabels: {run_folder(folder) / TABLE}")
    if correction.answers and folder.resolve() != model.resolve():
        review.undo()  # they were meant for the new model only
