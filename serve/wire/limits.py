"""What the server accepts. The defaults shrink with the memory that it may use."""

from dataclasses import dataclass, field
from typing import Any

from ...core.decoding.raster import MAX_PIXELS
from ...core.errors import LimitError
from ...core.machine import MEBIBYTE, usable_memory

NODE_BYTES = 512  # that a graph's node takes, beyond its features and edges


def _at_most(usual: int, one_for_each: int) -> Any:
    """`usual`, or less where there is under `one_for_each` bytes of memory for each."""
    return field(default_factory=lambda: max(1, min(usual, usable_memory() // one_for_each)))


@dataclass(frozen=True)
class Limits:
    message_bytes: int = _at_most(64 * MEBIBYTE, 32)
    images: int = 4096  # a request
    pixels: int = MAX_PIXELS  # an image file; a larger one gets its own error
    queued_bytes: int = _at_most(256 * MEBIBYTE, 8)  # requests that are not yet answered
    decoding_bytes: int = _at_most(4096 * MEBIBYTE, 4)  # one image may take all of it
    calls: int = _at_most(4096, MEBIBYTE // 2)  # of each method, at one time
    streams: int = _at_most(1024, 8 * MEBIBYTE)
    connections: int = _at_most(1024, MEBIBYTE)

    @property
    def arriving_bytes(self) -> int:
        """Of messages that have partly come. The largest always fits, beside a few others."""
        return max(self.queued_bytes // 3, self.message_bytes + 8 * MEBIBYTE)

    @property
    def nodes(self) -> int:
        """Of a graph, which cannot be split among requests."""
        return max(self.images, self.message_bytes // NODE_BYTES)

    @property
    def heavy_calls(self) -> int:
        """Those with large images to decode, which are unanswered for long."""
        return max(1, self.calls // 32)

    def __str__(self) -> str:
        sizes = (self.message_bytes, self.queued_bytes, self.decoding_bytes)
        message, queued, decoding = (f"{size / MEBIBYTE:,.0f} MiB" for size in sizes)
        return (
            f"{message} a request, {queued} queued, {decoding} for decoding, "
            f"{self.calls:,} calls, {self.streams:,} streams and {self.connections:,} connections"
        )

    def check_nodes(self, count: int) -> None:
        if count > self.nodes:
            raise LimitError(
                f"The graph has {count:,} nodes; the limit is {self.nodes:,}. Label it with the "
                "model folder itself."
            )

    def check_count(self, count: int) -> None:
        if count > self.images:
            raise LimitError(
                f"The request has {count} images; the limit is {self.images}. Split it."
            )
