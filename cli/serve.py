import gc
import logging
import signal
import threading
from pathlib import Path
from typing import Annotated

from typer import Option

from . import options
from .options import say


def serve(
    model: options.Model,
    port: Annotated[int, Option(min=0, max=65535, help="0 takes any free port.")] = 50051,
    host: Annotated[str, Option(help="Beyond loopback, a token is needed.")] = "127.0.0.1",
    device: options.Device = "auto",
    threads: options.Threads = None,
    outlier_threshold: options.OutlierThreshold = None,
    name: Annotated[
        str | None, Option(help="For the Open Inference Protocol. Default: the folder's name.")
    ] = None,
    metrics_port: Annotated[
        int | None, Option(min=0, max=65535, help="Serve Prometheus metrics here.")
    ] = None,
    token_file: options.TokenFile = None,
    allow_anonymous: Annotated[
        bool, Option("--allow-anonymous", help="Listen beyond loopback without a token.")
    ] = False,
    tls_cert: Annotated[Path | None, Option(help="PEM certificate chain.")] = None,
    tls_key: Annotated[Path | None, Option(help="Its PEM private key.")] = None,
    max_message_mib: Annotated[int, Option(min=1, max=2047, help="Of one request.")] = 64,
    max_images: Annotated[int, Option(min=1, max=2**20, help="In one request.")] = 4096,
    max_pixels: Annotated[int, Option(min=1, max=256_000_000, help="Of one file.")] = 256_000_000,
    max_queued_mib: Annotated[int, Option(min=1, help="Of all unfinished requests.")] = 256,
) -> None:
    """Serve a model through gRPC, and follow changes to its folder."""
    from ..serve import Limits, Server
    from ..serve.access import read_token

    logging.basicConfig(format="%(asctime)s %(message)s")
    logging.getLogger("dcspc").setLevel(logging.INFO)
    server = Server(
        model,
        port,
        host=host,
        device=device,
        threads=threads,
        outlier_threshold=outlier_threshold,
        name=name,
        token=read_token(token_file) if token_file else None,
        allow_anonymous=allow_anonymous,
        tls_cert=tls_cert,
        tls_key=tls_key,
        metrics_port=metrics_port,
        limits=Limits(max_message_mib * 2**20, max_images, max_pixels, max_queued_mib * 2**20),
    )
    stopping = threading.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: stopping.set())
    with server:
        gc.freeze()  # or every full collection would walk all that was imported, and stall calls
        say(f"Running on {server.labeler.describe_device()}.")
        if server.metrics_port is not None:
            say(f"Metrics are on port {server.metrics_port}.")
        scheme = "grpcs" if tls_cert else "grpc"
        say(f"Serving model {server.labeler.manifest.model_id} at {scheme}://{server.address}")
        while not stopping.wait(0.5):  # a signal that another thread receives wakes no wait
            pass
        say("Stopping, once the calls in flight are answered.")
