"""How a client reaches a server, and which failures it tries again."""

import random
import time
from typing import Any
from urllib.parse import urlsplit

import grpc

from ...core.errors import DcspcError, InputError, ServerError, error_for
from ...core.model.model_folder import StrPath
from ..wire import access

DEFAULT_PORT = 50051
FIRST_CONTACT_SECONDS = 5.0  # a server that has never answered is more likely absent than busy

_Code = grpc.StatusCode
# Overload, a restart, and a call that came in as the server was stopping.
_PASSING = (_Code.RESOURCE_EXHAUSTED, _Code.UNAVAILABLE, _Code.CANCELLED)


class Connection:
    def __init__(
        self, address: str, token: str | None, tls_ca: StrPath | None, timeout: float
    ) -> None:
        try:
            parts = urlsplit(address if "://" in address else f"grpc://{address}")
            host, port = parts.hostname, parts.port or DEFAULT_PORT
        except ValueError:
            host = None
        if not host or parts.scheme not in ("grpc", "grpcs") or parts.path.strip("/"):
            raise InputError(f"{address} is not an address. Give grpc://HOST:PORT, or grpcs://.")
        self.address, self.timeout = access.join_address(host, port), timeout
        self.has_answered = False
        self._credentials = None
        if parts.scheme == "grpcs" or tls_ca:
            roots = access.read_secret(tls_ca) if tls_ca else None
            self._credentials = grpc.ssl_channel_credentials(roots)
        is_local = access.is_loopback(host)
        if token is None and (self._credentials or is_local):  # never leak it unasked
            token = access.environment_token()
        token = access.checked_token(token)
        self.metadata = (("authorization", f"Bearer {token}"),) if token else ()
        self._options = [
            ("grpc.max_receive_message_length", -1),
            ("grpc.enable_http_proxy", int(not is_local)),
            ("grpc.initial_reconnect_backoff_ms", 100),
            ("grpc.max_reconnect_backoff_ms", 1000),
            *access.keepalive_options(),
        ]

    def open(self, api: Any) -> Any:
        """A channel from `grpc` or `grpc.aio`."""
        if self._credentials:
            return api.secure_channel(self.address, self._credentials, self._options)
        return api.insecure_channel(self.address, self._options)

    def error(self, failure: grpc.RpcError) -> DcspcError:
        code, details = failure.code(), " ".join((failure.details() or "").split())
        if code == _Code.DEADLINE_EXCEEDED:
            return ServerError(
                f"{self.address} did not answer within {self.timeout:g} s. Give a longer timeout."
            )
        if details == access.STOPPING:
            return ServerError(f"The server at {self.address} has stopped. Start the feed again.")
        if code in (_Code.UNAVAILABLE, _Code.CANCELLED):
            return ServerError(
                f"Cannot reach {self.address} ({details.rpartition('last error: ')[2]}). "
                "Check that dcspc serve runs there, and that both sides agree on TLS."
            )
        return error_for(code.name)(details)


class Attempts:
    """One request's deadline, which its retries share."""

    def __init__(self, connection: Connection) -> None:
        self._connection, self._started, self._pause = connection, time.monotonic(), 0.02

    @property
    def options(self) -> dict[str, Any]:
        left = self._connection.timeout - (time.monotonic() - self._started)
        return {"timeout": left, "metadata": self._connection.metadata}

    def pause_after(self, failure: grpc.RpcError) -> float:
        """How long to wait before the next try. Raises if there should be none."""
        patience = self._connection.timeout
        if not self._connection.has_answered:
            patience = min(patience, FIRST_CONTACT_SECONDS)
        self._pause = min(2 * self._pause, 1.0)
        pause = self._pause * random.uniform(0.5, 1)  # callers refused together come back apart
        if failure.code() not in _PASSING or time.monotonic() + pause > self._started + patience:
            raise self._connection.error(failure) from None
        return pause
