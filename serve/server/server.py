"""The gRPC server: its port, its services, and how it starts and stops."""

import asyncio
import logging
import os
import socket
import ssl
import sys
import threading
from concurrent.futures import Future
from contextlib import AsyncExitStack
from functools import partial
from pathlib import Path
from typing import Self

import grpc

from ...core.errors import InputError, ServerError, first_line
from ...core.model.model_folder import StrPath
from ...core.model.runtime import DeviceName
from ..local.labeler import Labeler
from ..wire import access
from ..wire.limits import Limits
from .arrivals import WINDOW_BYTES
from .batcher import Batcher
from .call_guard import Gate
from .inference_service import InferenceService
from .labeler_service import SERVICE, LabelerService
from .live_model import LiveModel
from .metrics import Metrics
from .probes import Probes

if sys.platform == "win32":
    from asyncio import run
else:
    from uvloop import run

GRACE_SECONDS = 23.0  # the process is gone within 25 s; Kubernetes kills a pod after 30
SILENT_SECONDS = 3.0  # a stream that sends nothing for so long has nothing in flight

log = logging.getLogger("dcspc")


class Server:
    """Serves a model folder from a thread of its own. Port 0 takes any free port."""

    def __init__(
        self,
        model: StrPath,
        port: int = 50051,
        *,
        host: str = "127.0.0.1",
        device: DeviceName = "auto",
        threads: int | None = None,
        outlier_threshold: float | None = None,
        name: str | None = None,
        token: str | None = None,
        allow_anonymous: bool = False,
        tls_cert: StrPath | None = None,
        tls_key: StrPath | None = None,
        metrics_port: int | None = None,
        limits: Limits | None = None,
    ) -> None:
        self.host, self.port, self.metrics_port = host.strip("[]"), port, metrics_port
        self._token = access.checked_token(access.environment_token() if token is None else token)
        self._credentials = _credentials(tls_cert, tls_key)
        if not access.is_loopback(self.host):
            if not (self._token or allow_anonymous):
                raise InputError(
                    f"Anyone who can reach {host} could use the server. "
                    f"Set {access.TOKEN_VARIABLE}, or give --allow-anonymous."
                )
            if self._token and not self._credentials:
                log.warning(
                    "Without TLS here or in a proxy, the token crosses the network unhidden."
                )
        folder = Path(os.path.abspath(model))  # not resolved: a link may be swapped later
        self.name = name or folder.name
        self.limits = limits or Limits()
        load = partial(
            Labeler,
            folder,
            device,
            threads=threads,
            outlier_threshold=outlier_threshold,
            feature_store=False,
        )
        self._model = LiveModel(folder, load)
        self._stopping: Future[float] = Future()

    @property
    def address(self) -> str:
        return access.join_address(self.host, self.port)

    @property
    def labeler(self) -> Labeler:
        """The model being served now."""
        return self._model.current.labeler

    @property
    def last_large_work(self) -> float:
        """When a large request or image last took memory, by `time.monotonic`."""
        return max(self._gate.arrivals.last_large, self._batcher.slow_lane.last_used)

    def start(self) -> Self:
        """Returns once the port is open."""
        started: Future[None] = Future()
        self._thread = threading.Thread(target=lambda: run(self._serve(started)), daemon=True)
        self._thread.start()
        started.result()
        return self

    def stop(self, grace: float = GRACE_SECONDS) -> None:
        """Refuse new calls, and give those in flight `grace` seconds to finish."""
        if not self._stopping.done():
            self._stopping.set_result(grace)
        self._thread.join()

    def __enter__(self) -> Self:
        return self.start()

    def __exit__(self, *_: object) -> None:
        self.stop()

    async def _serve(self, started: Future[None]) -> None:
        async with AsyncExitStack() as cleanup:
            try:
                server, probes = await self._open(cleanup)
            except Exception as error:
                started.set_exception(error)
                return
            arrivals = self._gate.arrivals
            for chore in (
                self._model.follow(),
                arrivals.watch(self.port),
                arrivals.end_overdue_calls(),
            ):
                cleanup.callback(asyncio.create_task(chore).cancel)
            started.set_result(None)
            grace = await asyncio.wrap_future(self._stopping)
            probes.stopping.set()
            stopping = asyncio.create_task(server.stop(grace))
            while not stopping.done():
                await asyncio.wait([stopping], timeout=SILENT_SECONDS)
                arrivals.end_streams_silent_for(SILENT_SECONDS, self.port)

    async def _open(self, cleanup: AsyncExitStack) -> tuple[grpc.aio.Server, Probes]:
        _check_free(self.host, self.port)
        metrics = Metrics()
        if self.metrics_port is not None:
            metrics.start(self.host, self.metrics_port)
            cleanup.callback(metrics.stop)
            self.metrics_port = metrics.port
        batcher = self._batcher = Batcher(self.labeler.threads, self.limits, metrics.batch)
        cleanup.callback(batcher.close)
        metrics.gauge("queued_images", "Images waiting or running.", lambda: batcher.queued_images)

        server = grpc.aio.server(options=_options(self.limits))
        gate = self._gate = Gate(server, self._token, self.limits, metrics)
        metrics.gauge("queued_bytes", "Bytes not yet answered.", lambda: gate.backlog.queued_bytes)
        LabelerService(self._model, batcher).add_to(gate)
        InferenceService(self.name, self._model, batcher).add_to(gate)
        probes = Probes(gate, SERVICE.full_name)
        if self._credentials:
            self.port = server.add_secure_port(self.address, self._credentials)
        else:
            self.port = server.add_insecure_port(self.address)
        await server.start()
        return server, probes


def _options(limits: Limits) -> list[tuple[str, int]]:
    return [
        ("grpc.so_reuseport", 0),  # or a second server would share the port in silence
        ("grpc.max_receive_message_length", limits.message_bytes),
        ("grpc.per_message_decompression", 0),
        # A fixed window, or gRPC would take in more and more of messages that nobody reads.
        ("grpc.http2.bdp_probe", 0),
        ("grpc.http2.lookahead_bytes", WINDOW_BYTES),
        ("grpc.experimental.tcp_max_read_buffer_size", 2**17),  # or an idle one keeps megabytes
        # A connection's further calls wait at the caller. Its streams alone cannot fill it.
        ("grpc.max_concurrent_streams", limits.streams + max(1, limits.calls // 4)),
        ("grpc.max_allowed_incoming_connections", limits.connections),
        ("grpc.server_handshake_timeout_ms", 10_000),
        ("grpc.max_connection_idle_ms", 300_000),
        # Calls that the gate has yet to see. Past these, gRPC answers CANCELLED.
        ("grpc.server.max_pending_requests", max(4096, limits.calls)),
        ("grpc.server.max_pending_requests_hard_limit", max(4096, limits.calls)),
        ("grpc.http2.min_ping_interval_without_data_ms", 5_000),
        ("grpc.keepalive_permit_without_calls", 1),
        *access.keepalive_options(),
    ]


def _check_free(host: str, port: int) -> None:
    """gRPC would report a failed bind without its cause, and log a page about it."""
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        socket.create_server((host, port), family=family).close()
    except (OSError, OverflowError) as error:
        cause = first_line(error).partition(" (while")[0].rpartition("] ")[2]
        raise ServerError(
            f"Cannot listen on {access.join_address(host, port)}: {cause}. "
            "Choose another --port or --host."
        ) from error


def _credentials(cert: StrPath | None, key: StrPath | None) -> grpc.ServerCredentials | None:
    if cert is None and key is None:
        return None
    if cert is None or key is None:
        raise InputError("TLS needs a certificate and its key. Give --tls-cert and --tls-key.")
    pair = access.read_secret(key), access.read_secret(cert)
    try:  # gRPC would only say that it cannot bind
        ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER).load_cert_chain(cert, key, password="")
    except ssl.SSLError as error:
        raise InputError(
            f"{cert} and {key} are not a certificate and its key. Give unencrypted PEM files."
        ) from error
    return grpc.ssl_server_credentials([pair])
