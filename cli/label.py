import sys
from pathlib import Path
from typing import Annotated, Literal

from typer import Option

from ..core.errors import InputError
from . import options
from .options import say


def label(
    model: options.ModelOrServer,
    data: options.Data = None,
    views: options.Views = None,
    edges: options.Edges = None,
    output: Annotated[
        Path | None,
        Option("--output", "-o", help="A .csv, .jsonl or .parquet file. Default: standard output."),
    ] = None,
    form: Annotated[
        Literal["csv", "jsonl"], Option("--format", help="For standard output.")
    ] = "csv",
    embeddings: Annotated[bool, Option("--embeddings", help="Add each image's vector.")] = False,
    runner_up: Annotated[
        bool, Option("--runner-up", help="Add the second-best cluster and its score.")
    ] = False,
    sort_into: Annotated[
        Path | None, Option(help="Fill this new or empty folder with a sub-folder a cluster.")
    ] = None,
    copy: Annotated[
        bool, Option("--copy", help="Sort copies. Default: hard links, where the disk allows.")
    ] = False,
    symlink: Annotated[
        bool, Option("--symlink", help="Sort symbolic links, which need the originals to stay.")
    ] = False,
    min_confidence: Annotated[float, Option(help="Sort images below this into _doubtful.")] = 0.0,
    outlier_threshold: options.OutlierThreshold = None,
    value_range: options.ValueRange = None,
    bands: options.Bands = None,
    frame: options.Frame = None,
    replace: Annotated[
        bool, Option("--replace", help="Replace any file at --output, keeping it aside.")
    ] = False,
    device: options.Device = "auto",
    threads: options.Threads = None,
    ray: Annotated[
        str | None, Option(metavar="ADDRESS", help="Run on this Ray cluster; `local` starts one.")
    ] = None,
    token_file: options.TokenFile = None,
    tls_ca: options.TlsCa = None,
) -> None:
    """Label images, into a table or sorted folders."""
    from ..serve.jobs.file_names import DOUBTFUL
    from ..serve.jobs.job import label_to_files, label_to_stream
    from ..serve.jobs.sorting import Sorter

    if (copy or symlink or min_confidence) and not sort_into:
        raise InputError(
            "--copy, --symlink and --min-confidence are about sorting. Give --sort-into DIR too."
        )
    if output == Path("-"):
        if sort_into:
            raise InputError("A job that sorts cannot write to a pipe. Give -o a file's name.")
        output = None
    sorter = None
    if sort_into:
        sorter = Sorter(sort_into, copy=copy, symlink=symlink, min_confidence=min_confidence)
    source = options.open_source(data, views, edges)
    with options.open_model(
        model,
        device,
        token_file,
        tls_ca,
        threads=threads,
        ray=ray,
        outlier_threshold=outlier_threshold,
        **options.stated(value_range, bands, frame),
    ) as labeling:
        if output or sorter:
            summary = label_to_files(
                labeling, source, output, sorter=sorter, embeddings=embeddings, runner_up=runner_up,
                replace=replace, verbose=True,
            )  # fmt: skip
        else:
            summary = label_to_stream(
                labeling,
                source,
                sys.stdout.buffer,
                form,
                embeddings=embeddings,
                runner_up=runner_up,
            )
    say(summary)
    if output:
        untouched = f" ({output} is left as it was)" * (summary.table != output)
        say(f"Table: {summary.table}{untouched}")
    if sorter:
        aside = f", and set {sorter.doubtful:,} aside in {DOUBTFUL}" if min_confidence else ""
        say(f"Sorted {sorter.sorted:,} {summary.noun} into {sort_into}{aside}.")
        if symlink:
            say("They are symbolic links, so keep the originals where they are.")
    if not summary.labelled:
        raise InputError("No image could be labelled. The error column gives each one's cause.")
