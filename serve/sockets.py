"""How many bytes have come in on each of gRPC's connections. Only Linux tells."""

import ipaddress
import socket
import struct
from contextlib import suppress
from urllib.parse import unquote

import psutil

_BYTES_RECEIVED = struct.Struct("128xQ")  # in the kernel's struct tcp_info

Peer = tuple[str, int]


def peer_of(grpc_peer: str) -> Peer:
    """From such as ipv4:127.0.0.1:5000 or ipv6:%5B::1%5D:5000."""
    host, _, port = unquote(grpc_peer).partition(":")[2].rpartition(":")
    return _plain(host.strip("[]"), int(port))


def connections_to(port: int) -> dict[Peer, int]:
    """Each one's file descriptor."""
    found = psutil.Process().net_connections("tcp")
    return {_plain(*one.raddr): one.fd for one in found if one.raddr and one.laddr.port == port}


def bytes_received(descriptor: int, peer: Peer) -> int | None:
    """None if that is no longer the peer's connection."""
    with suppress(OSError, ValueError, TypeError, struct.error):
        borrowed = socket.socket(fileno=descriptor)
        try:
            if _plain(*borrowed.getpeername()[:2]) == peer:
                info = borrowed.getsockopt(
                    socket.IPPROTO_TCP, socket.TCP_INFO, _BYTES_RECEIVED.size
                )
                return int(_BYTES_RECEIVED.unpack(info)[0])
        finally:
            borrowed.detach()  # it is gRPC's to close
    return None


def _plain(host: str, port: int) -> Peer:
    address = ipaddress.ip_address(host.partition("%")[0])
    return str(getattr(address, "ipv4_mapped", None) or address), port
