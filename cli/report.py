from pathlib import Path
from typing import Annotated

from typer import Option

from . import options


def report(
    model: options.ModelOrServer,
    data: options.Data = None,
    views: options.Views = None,
    edges: options.Edges = None,
    output: Annotated[Path, Option("--output", "-o", help="The HTML file.")] = Path("report.html"),
    outlier_threshold: options.OutlierThreshold = None,
    value_range: options.ValueRange = None,
    bands: options.Bands = None,
    frame: options.Frame = None,
    replace: Annotated[
        bool, Option("--replace", help="Replace any file at --output, keeping it aside.")
    ] = False,
    device: options.Device = "auto",
    token_file: options.TokenFile = None,
    tls_ca: options.TlsCa = None,
) -> None:
    """Show the clusters in one HTML file, for sharing."""
    from ..core.model.training_record import read_record
    from ..report import check_report_path, write_report

    check_report_path(output, replace)
    source, stated = (
        options.open_source(data, views, edges),
        options.stated(value_range, bands, frame),
    )
    with options.open_model(
        model, device, token_file, tls_ca, outlier_threshold=outlier_threshold, **stated
    ) as labeling:
        labels, manifest = labeling.label_with_manifest(source, embeddings=True, verbose=True)
    found = (
        {}
        if options.is_server(model)
        else read_record(model, manifest).model_dump(exclude={"model_id"})
    )
    write_report(output, source, labels, manifest, model=model, replace=replace, **found, **stated)
    options.say(f"Report: {output}")
