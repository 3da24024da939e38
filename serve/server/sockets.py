"""How many bytes have come in on each of gRPC's connections. Only Linux tells."""

import ipaddress
import os
import socket
import struct
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import lru_cache
from urllib.parse import unquote

_BYTES_RECEIVED = struct.Struct("128xQ")  # in the kernel's struct tcp_info
_NOT_A_CONNECTION = (OSError, ValueError, TypeError, IndexError, struct.error)

Peer = tuple[str, int]


@lru_cache(4096)
def peer_of(grpc_peer: str) -> Peer:
    """From such as ipv4:127.0.0.1:5000 or ipv6:%5B::1%5D:5000."""
    host, _, port = unquote(grpc_peer).partition(":")[2].rpartition(":")
    return _plain(host.strip("[]")), int(port)


def connections_to(port: int) -> dict[Peer, int]:
    """Each one's file descriptor."""
    found = {}
    try:
        descriptors: Iterable[int] = list(map(int, os.listdir("/proc/self/fd")))
    except OSError:  # every descriptor is in use, so there is none to list them with
        descriptors = range(os.sysconf("SC_OPEN_MAX"))
    for descriptor in descriptors:
        with suppress(*_NOT_A_CONNECTION), _borrowed(descriptor) as connection:
            if connection.getsockname()[1] == port:
                found[_far_end(connection)] = descriptor
    return found


def bytes_received(descriptor: int, peer: Peer) -> int | None:
    """None if that is no longer the peer's connection."""
    with suppress(*_NOT_A_CONNECTION), _borrowed(descriptor) as connection:
        if _far_end(connection) == peer:
            info = connection.getsockopt(socket.IPPROTO_TCP, socket.TCP_INFO, _BYTES_RECEIVED.size)
            return int(_BYTES_RECEIVED.unpack(info)[0])
    return None


@contextmanager
def _borrowed(descriptor: int) -> Iterator[socket.socket]:
    # IPv6 has room for either kind of address. With that flag, Python leaves the mode alone.
    kind = socket.SOCK_STREAM | socket.SOCK_NONBLOCK
    borrowed = socket.socket(socket.AF_INET6, kind, 0, descriptor)
    try:
        yield borrowed
    finally:
        borrowed.detach()


def _far_end(connection: socket.socket) -> Peer:
    host, port, *_ = connection.getpeername()
    return _plain(host), port


@lru_cache(4096)
def _plain(host: str) -> str:
    address = ipaddress.ip_address(host.partition("%")[0])
    return str(getattr(address, "ipv4_mapped", None) or address)
