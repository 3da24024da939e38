from pathlib import Path
from typing import Annotated

from typer import Option

from . import options


def export(
    model: options.Model,
    data: options.Data = None,
    views: options.Views = None,
    edges: options.Edges = None,
    output: Annotated[
        Path | None, Option("--output", "-o", help="A new model folder. Default: MODEL itself.")
    ] = None,
    precision: options.Precision = "fp32",
    replace: Annotated[bool, Option("--replace", help="Replace a model at --output.")] = False,
) -> None:
    """Export a model again. DATA checks and calibrates it."""
    from ..export import export_model

    folder = output or model
    replace = replace or folder.resolve() == model.resolve()
    source = options.open_source(data, views, edges)
    manifest = export_model(
        model, folder, source, precision=precision, replace=replace, verbose=True
    )
    options.say(f"Model: {folder} ({manifest.model_id}, {precision})")
