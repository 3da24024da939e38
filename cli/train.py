from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from ..core.errors import InputError
from . import options
from .options import say
from .workflow import is_unfinished, train_and_save

if TYPE_CHECKING:
    from ..train import Clusterer

METHOD_HELP = (
    "auto, or a published method: dcspc, kmeans, sae, cae, dec, idec, convdec, dcn, dkm, aspc, "
    "ddc, sdec; for several views, demvc, sdmvc, mflvc, dimvc."
)


def train(
    output: Annotated[Path, Option("--output", "-o", help="The model folder to write.")],
    data: options.Data = None,
    views: options.Views = None,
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
        list[str] | None, Option("--set", metavar="NAME=VALUE", help="Any other setting.")
    ] = None,
    seed: int = 0,
    device: options.Device = "auto",
    precision: options.Precision = "fp32",
    replace: Annotated[
        bool, Option("--replace", help="Replace the model there, keeping its ids and names.")
    ] = False,
) -> None:
    """Learn clusters from unlabelled images, and export the model."""
    from ..core.model.model_folder import check_destination, run_folder

    check_destination(output, replace or is_unfinished(output))
    source = options.open_source(data, views)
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
    estimator = _estimator(method, settings | {"run_dir": run_folder(output), "verbose": True})
    try:
        train_and_save(estimator, source, output, precision, replace)
    except KeyboardInterrupt:
        say("Interrupted. The same command goes on from the last checkpoint.")
        raise


def _estimator(method: str, settings: dict[str, Any]) -> "Clusterer":
    from ..train import METHODS

    if method not in METHODS:
        raise InputError(f"There is no method {method}. Choose from {', '.join(METHODS)}.")
    known = METHODS[method]().get_params()
    if unknown := settings.keys() - known.keys():
        name = min(unknown)
        others = [one for one, made in METHODS.items() if name in made().get_params()]
        remedy = f"These do: {', '.join(others)}" if others else f"It has {', '.join(known)}"
        raise InputError(f"--method {method} has no setting {name}. {remedy}.")
    estimator = METHODS[method](**settings)
    estimator.set_params(**estimator.checked_settings())
    return estimator
