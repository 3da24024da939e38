"""Who may connect: addresses, the bearer token and TLS files. Client and server both use these."""

import ipaddress
import os
import re
from pathlib import Path

from ...core.errors import InputError
from ...core.model.model_folder import StrPath

TOKEN_VARIABLE = "DCSPC_TOKEN"
STOPPING = "The server is stopping."
PING_SECONDS, PING_TIMEOUT_SECONDS = 60.0, 20.0


def keepalive_options() -> list[tuple[str, int]]:
    """A peer that has vanished is noticed, and routers do not forget a quiet stream."""
    return [
        ("grpc.keepalive_time_ms", int(1000 * PING_SECONDS)),
        ("grpc.keepalive_timeout_ms", int(1000 * PING_TIMEOUT_SECONDS)),
        ("grpc.http2.ping_timeout_ms", int(1000 * PING_TIMEOUT_SECONDS)),
        ("grpc.http2.max_pings_without_data", 0),
    ]


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"


def join_address(host: str, port: int) -> str:
    return f"[{host}]:{port}" if ":" in host else f"{host}:{port}"


def environment_token() -> str | None:
    return os.environ.get(TOKEN_VARIABLE)


def read_token(path: StrPath) -> str:
    return read_secret(path).decode("utf-8-sig", "replace")


def checked_token(token: str | None) -> str | None:
    """An empty token is refused, because it would leave open a server that was meant to be shut."""
    if token is not None and not re.fullmatch(r"[!-~]+", token := token.strip()):
        raise InputError(
            "The token is empty, or holds spaces or characters outside ASCII. "
            f"Mend the token file or {TOKEN_VARIABLE}."
        )
    return token


def read_secret(path: StrPath) -> bytes:
    try:
        return Path(path).read_bytes()
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Check the path.") from error
