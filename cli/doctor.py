from pathlib import Path
from typing import Annotated

from typer import Argument

from ..core.errors import DeviceError
from . import options

LEAST_AGREEMENT = 0.99


def doctor(
    model: options.Model,
    data: Annotated[
        list[Path] | None,
        Argument(metavar="DATA", help="Images to try. Default: random patterns."),
    ] = None,
    views: options.Views = None,
    edges: options.Edges = None,
    device: options.Device = "auto",
) -> None:
    """Check which device runs a model here, how rightly and how fast."""
    import onnxruntime

    from ..serve import diagnose

    found = diagnose(
        model, options.open_source(data, views, edges) if data or views or edges else None, device
    )
    print(f"Runtime    onnxruntime {onnxruntime.__version__}")
    print(f"Provider   {found.provider} ({found.reason})")
    print(f"Agreement  {found.agreement:.1%} of {found.images} labels equal the CPU's, one by one")
    print(f"Speed      {found.images_a_second:,.0f} images a second, decoding aside")
    if found.remedy:
        print(f"For CUDA   {found.remedy}")
    if found.agreement < LEAST_AGREEMENT:
        raise DeviceError(f"Labels on {found.device} differ from the CPU's. Use --device cpu.")
