from pathlib import Path
from typing import Annotated

from typer import Option

from . import options
from .info import cluster_lines
from .options import say


def cut(
    model: options.Model,
    k: Annotated[int, Option("-k", help="How many clusters: fewer than now, or more.")],
    output: Annotated[Path, Option("--output", "-o", help="The new model folder.")],
    replace: Annotated[bool, Option("--replace", help="Replace a model at --output.")] = False,
) -> None:
    """Make a coarser or finer model from a model's tree, with no data or training."""
    from ..core.answers.answers_file import AnswersFile
    from ..export import cut_model

    print(cluster_lines(manifest := cut_model(model, k, output, replace=replace)))
    if AnswersFile(model).path.exists():
        say(f"\nThe cut is of {model} as it was last saved, and the answers stay with that model.")
    say(f"\nModel: {output} ({manifest.model_id})")
