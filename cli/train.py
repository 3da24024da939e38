import gc
from pathlib import Path
from typing import Annotated

from typer import Option

from ..core.allocator import reuse_huge_blocks
from ..core.process import exit_without_collecting
from . import options
from .options import say, suggest_review

METHOD_HELP = (
    "auto, or a published method: dcspc, kmeans, sae, cae, dec, idec, convdec, dcn, dkm, aspc, "
    "ddc, sdec; for several views, demvc, sdmvc, mflvc, dimvc; for a tree, cmhhc; for graphs, "
    "sdcn, samgc, dualgr, sgdmc."
)


def train(
    output: Annotated[Path, Option("--output", "-o", help="The model folder to write.")],
    data: options.Data = None,
    views: options.Views = None,
    edges: options.Edges = None,
    k: Annotated[int | None, Option("-k", help="How many clusters. Default: estimated.")] = None,
    method: Annotated[str, Option(help=METHOD_HELP)] = "auto",
    augment: Annotated[
        bool, Option("--augment", help="Rotate and shift images, in the autoencoder methods.")
    ] = False,
    examples: Annotated[
        Path | None, Option(help="A table of id and name, to guide auto or sdec and name clusters.")
    ] = None,
    pairs: Annotated[
        Path | None, Option(help="A table of two ids and same or different, for sdec.")
    ] = None,
    encoder: Annotated[
        str | None, Option(help="cae, a Hugging Face name or a folder. Default: by the images.")
    ] = None,
    size: Annotated[int | None, Option(help="The longer side that images are resized to.")] = None,
    crop: Annotated[
        bool, Option("--crop", help="Cut to the centre instead of stretching.")
    ] = False,
    value_range: options.ValueRange = None,
    bands: options.Bands = None,
    frame: options.Frame = None,
    max_images: Annotated[
        int | None, Option(help="Fit on a sample. Default: 8,000 if pretrained, else 100,000.")
    ] = None,
    epochs: Annotated[int | None, Option(help="Of fine-tuning.")] = None,
    pretrain_epochs: Annotated[int | None, Option(help="Of the stage before it.")] = None,
    others: Annotated[
        list[str] | None,
        Option("--set", metavar="NAME=VALUE", help="Any other setting. Give it once for each."),
    ] = None,
    seed: int = 0,
    device: options.Device = "auto",
    precision: options.Precision = "fp32",
    replace: Annotated[
        bool, Option("--replace", help="Replace the model there, keeping its ids and names.")
    ] = False,
) -> None:
    """Learn clusters from unlabelled images, and export the model."""
    from ..core.model.model_folder import check_destination
    from ..core.model.unfinished import is_unfinished

    check_destination(output, replace or is_unfinished(output))
    source = options.open_source(data, views, edges)
    given = {
        "n_clusters": k,
        "augment": augment or None,
        "examples": examples,
        "pairs": pairs,
        "encoder": encoder,
        "size": size,
        "crop": crop,
        **options.stated(value_range, bands, frame),
        "max_images": max_images,
        "epochs": epochs,
        "pretrain_epochs": pretrain_epochs,
        "random_state": seed,
        "device": device,
    }
    settings = {name: value for name, value in given.items() if value is not None}
    settings |= {name: value for name, _, value in (one.partition("=") for one in others or [])}
    # torch and transformers import a million objects, and walking them would take two seconds.
    gc.set_threshold(100_000)
    exit_without_collecting()
    reuse_huge_blocks()
    from ..export import train_model
    from ..train import estimator_for

    estimator = estimator_for(method, settings)
    try:
        train_model(estimator, source, output, precision=precision, replace=replace, verbose=True)
    except KeyboardInterrupt:
        say("Interrupted. The same command goes on from the last checkpoint.")
        raise
    suggest_review(output)
