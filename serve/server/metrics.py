"""Prometheus metrics. With no port to read them from, recording costs nothing."""

from collections.abc import Callable

import numpy as np
from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector
from prometheus_client import start_http_server as start_metrics_server

from ...core.errors import ServerError
from ...core.model.labels import UNREADABLE, Labels

SECONDS = (0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30)
BATCH_SIZES = tuple(2**power for power in range(11))


class Metrics:
    def __init__(self) -> None:
        self.port: int | None = None
        self._registry = registry = CollectorRegistry()
        ProcessCollector(registry=registry)

        def counter(name: str, text: str, *labels: str) -> Counter:
            return Counter(f"dcspc_{name}", text, labels, registry=registry)

        self._requests = counter("requests", "Calls and stream messages.", "method")
        self._errors = counter("errors", "Calls that failed.", "method", "code")
        self._images = counter("images", "Images assigned.", "model_id", "cluster")
        self._outliers = counter("outliers", "Images marked as outliers.", "model_id")
        self._unreadable = counter("unreadable_images", "Images that got an error.")
        self._latency = Histogram(
            "dcspc_request_seconds",
            "Time to reply.",
            ["method"],
            registry=registry,
            buckets=SECONDS,
        )
        self._batches = Histogram(
            "dcspc_batch_images", "Images a model call.", registry=registry, buckets=BATCH_SIZES
        )

    def start(self, host: str, port: int) -> None:
        try:
            self._http, _ = start_metrics_server(port, host, self._registry)
        except OSError as error:
            raise ServerError(
                f"Cannot serve metrics on {host}:{port}: {error.strerror}. "
                "Choose another --metrics-port."
            ) from error
        self.port = self._http.server_port

    def stop(self) -> None:
        if self.port is not None:
            self._http.shutdown()
            self._http.server_close()

    def gauge(self, name: str, text: str, read: Callable[[], float]) -> None:
        Gauge(f"dcspc_{name}", text, registry=self._registry).set_function(read)

    def request(self, method: str, code: str, seconds: float) -> None:
        if self.port is None:
            return
        self._requests.labels(method).inc()
        self._latency.labels(method).observe(seconds)
        if code != "OK":
            self._errors.labels(method, code).inc()

    def batch(self, labels: Labels) -> None:
        if self.port is None:
            return
        self._batches.observe(len(labels))
        self._outliers.labels(labels.model_id).inc(int(labels.outlier.sum()))
        for cluster, count in zip(*np.unique(labels.cluster, return_counts=True), strict=True):
            if cluster == UNREADABLE:
                self._unreadable.inc(int(count))
            else:
                self._images.labels(labels.model_id, cluster).inc(int(count))
