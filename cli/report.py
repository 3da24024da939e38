from pathlib import Path
from typing import Annotated

from typer import Option

from . import options


def report(
    model: options.ModelOrServer,
    data: options.Data = None,
    views: options.Views = None,
    output: Annotated[Path, Option("--output", "-o", help="The HTML file.")] = Path("report.html"),
    outlier_threshold: options.OutlierThreshold = None,
    value_range: options.ValueRange = None,
    replace: Annotated[bool, Option("--replace", help="Write over any file at --output.")] = False,
    device: options.Device = "auto",
    token_file: options.TokenFile = None,
    tls_ca: options.TlsCa = None,
) -> None:
    """Show the clusters in one HTML file, where they can be named."""
    from ..core.curves import read_curves
    from ..report import check_report_path, write_report

    check_report_path(output, replace)
    source, levels = options.open_source(data, views), options.parse_range(value_range)
    with options.open_model(
        model, device, token_file, tls_ca, value_range=levels, outlier_threshold=outlier_threshold
    ) as labeling:
        labels, manifest = labeling.label_with_manifest(source, embeddings=True, verbose=True)
    curves = {} if options.is_server(model) else read_curves(model, manifest)
    write_report(
        output, source, labels, manifest, curves=curves, value_range=levels, replace=replace
    )
    options.say(f"Report: {output}")
