"""Arguments and options that several commands share."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from typer import Argument, Option

from ..core.errors import InputError
from ..core.wording import quoted

if TYPE_CHECKING:
    from ..core.sources.source import Source
    from ..serve.interface import Labeling

DeviceName = Literal["auto", "cpu", "cuda"]

Model = Annotated[Path, Argument(metavar="MODEL", help="A model folder.")]
ModelOrServer = Annotated[
    str, Argument(metavar="MODEL", help="A model folder, grpc://HOST:PORT, or grpcs:// for TLS.")
]
Data = Annotated[
    list[Path] | None,
    Argument(
        metavar="DATA",
        help="Folders and images, a list of them, or an .npy, .npz, .csv or .parquet file.",
    ),
]
Views = Annotated[
    list[str] | None,
    Option("--view", metavar="NAME=PATH", help="One of several views, in place of DATA."),
]
Edges = Annotated[
    list[Path] | None,
    Option(
        "--edges", metavar="FILE", help="A table of edges between DATA's rows. One for each set."
    ),
]
Device = Annotated[DeviceName, Option(help="auto takes CUDA if it works.")]
Threads = Annotated[int | None, Option(min=1, help="Cores to use. Default: all.")]
Precision = Annotated[
    Literal["fp32", "fp16", "int8"],
    Option(help="Kept only if 99% of labels and outliers agree with fp32."),
]
ValueRange = Annotated[
    str | None, Option(metavar="LOW,HIGH", help="The values of black and white.")
]
Bands = Annotated[
    str | None,
    Option(metavar="N,N,...", help="Use only these, counted from 1: such as 4,3,2 or 1-8."),
]
Frame = Annotated[
    str | None,
    Option(metavar="WHICH", help="Of a stack: a number from 1, middle, max, min, mean or bands."),
]
OutlierThreshold = Annotated[
    float | None, Option(help="Mark images whose outlier_score is above this. Default: 1.")
]
TokenFile = Annotated[Path | None, Option(help="Holds the bearer token. Default: $DCSPC_TOKEN.")]
TlsCa = Annotated[Path | None, Option(help="PEM certificate by which to trust the server.")]


def say(text: object) -> None:
    """To standard error, so that results can go down a pipe."""
    print(text, file=sys.stderr, flush=True)


def suggest_review(model: Path) -> None:
    say(f"\nNext, name and check the clusters:\n  dcspc review {quoted(str(model))}")


def stated(value_range: str | None, bands: str | None, frame: str | None) -> dict[str, Any]:
    return {"value_range": _parse_range(value_range), "bands": bands, "frame": frame}


def _parse_range(text: str | None) -> tuple[float, float] | None:
    if text is None:
        return None
    try:
        low, high = map(float, text.split(","))
    except ValueError:
        raise InputError(f"{text} is not a value range. Give LOW,HIGH, such as 0,1.") from None
    return low, high


def open_source(
    data: list[Path] | None, views: list[str] | None, edges: list[Path] | None
) -> "Source":
    from ..core.sources.reader import check_view_name, open_data, open_paths

    if bool(data) == bool(views):
        raise InputError("Give either DATA, or --view NAME=PATH for each view.")
    if edges:
        if not data or len(data) > 1:
            raise InputError("--edges needs one table or array of nodes as DATA.")
        return open_data({"features": data[0]} | {f"edges{n}": one for n, one in enumerate(edges)})
    paths = {}
    for view in views or []:
        name, _, path = view.partition("=")
        if not path or name in paths:
            raise InputError(f"Cannot use --view {view}. Give NAME=PATH, with each name once.")
        check_view_name(name)
        paths[name] = path
    return open_paths(data) if data else open_data(paths)


def is_server(model: str) -> bool:
    return model.startswith(("grpc://", "grpcs://"))


@contextmanager
def open_model(
    model: str,
    device: DeviceName,
    token_file: Path | None = None,
    tls_ca: Path | None = None,
    *,
    threads: int | None = None,
    ray: str | None = None,
    **shared: Any,
) -> Iterator["Labeling"]:
    from .. import serve
    from ..serve.wire.access import read_token

    if is_server(model):
        if ray:
            raise InputError("--ray runs the model itself. Give a model folder, not a server.")
        token = read_token(token_file) if token_file else None
        with serve.Client(model, token=token, tls_ca=tls_ca, **shared) as client:
            yield client
    elif ray:
        with serve.RayLabeler(model, ray, device, threads=threads, **shared) as on_ray:
            say(f"Running on {on_ray.describe_device()}.")
            yield on_ray
    else:
        labeler = serve.Labeler(model, device, threads=threads, **shared)
        say(f"Running on {labeler.describe_device()}.")
        yield labeler
        if labeler.reused:
            say(f"Found {labeler.reused:,} images in the feature store.")
