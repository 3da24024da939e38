import gc
import logging
import signal
import sys
import threading
import time
from pathlib import Path
from typing import Annotated

from typer import Option

from ..core.process import allow_many_open_files
from . import options
from .options import say

OR_LESS = ", or less under a memory limit."
QUIET_SECONDS = 2.0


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
    max_message_mib: Annotated[
        int | None, Option(min=1, max=2047, help=f"Of one request. Default: 64{OR_LESS}")
    ] = None,
    max_images: Annotated[int, Option(min=1, max=2**20, help="In one request.")] = 4096,
    max_pixels: Annotated[int, Option(min=1, max=256_000_000, help="Of one file.")] = 256_000_000,
    max_queued_mib: Annotated[
        int | None, Option(min=1, help=f"Of all unfinished requests. Default: 256{OR_LESS}")
    ] = None,
    max_decoding_mib: Annotated[
        int | None, Option(min=1, help=f"For images being decoded. Default: 4096{OR_LESS}")
    ] = None,
    max_calls: Annotated[
        int | None, Option(min=1, max=2**20, help=f"Open at one time. Default: 4096{OR_LESS}")
    ] = None,
    max_streams: Annotated[
        int | None, Option(min=1, max=2**20, help=f"Open at one time. Default: 1024{OR_LESS}")
    ] = None,
    max_connections: Annotated[
        int | None, Option(min=1, max=2**20, help=f"Open at one time. Default: 1024{OR_LESS}")
    ] = None,
) -> None:
    """Serve a model through gRPC, and follow changes to its folder."""
    from ..core import allocator

    allocator.reuse_large_blocks()
    from ..core.machine import free_memory, usable_memory
    from ..serve import Limits, Server
    from ..serve.wire.access import read_token

    allow_many_open_files()
    log = logging.getLogger("dcspc")
    log.setLevel(logging.INFO)
    for handler in log.handlers:
        handler.setFormatter(logging.Formatter("%(asctime)s %(message)s"))
    limits = {
        "message_bytes": max_message_mib and max_message_mib * 2**20,
        "images": max_images,
        "pixels": max_pixels,
        "queued_bytes": max_queued_mib and max_queued_mib * 2**20,
        "decoding_bytes": max_decoding_mib and max_decoding_mib * 2**20,
        "calls": max_calls,
        "streams": max_streams,
        "connections": max_connections,
    }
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
        limits=Limits(**{name: limit for name, limit in limits.items() if limit}),
    )
    stopping = threading.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: stopping.set())
    with server:
        sys.setswitchinterval(0.001)  # the event loop gives up the GIL often, and waits for it
        gc.freeze()  # or every full collection would walk all that was imported, and stall calls
        say(f"Running on {server.labeler.describe_device()}.")
        say(f"Limits: {server.limits}.")
        if server.metrics_port is not None:
            say(f"Metrics are on port {server.metrics_port}.")
        scheme = "grpcs" if tls_cert else "grpc"
        say(f"Serving model {server.labeler.manifest.model_id} at {scheme}://{server.address}")
        released = 0.0
        while not stopping.wait(0.25):  # a signal that another thread receives wakes no wait
            has_calmed = released < server.last_large_work + QUIET_SECONDS < time.monotonic()
            if has_calmed or free_memory() < usable_memory() // 3:
                allocator.release_free_blocks()
                released = time.monotonic()
        say("Stopping, once the calls in flight are answered.")
