"""What the server accepts. Past a limit, it answers RESOURCE_EXHAUSTED at once."""

from dataclasses import dataclass

from ..core.errors import LimitError
from ..core.raster import MAX_PIXELS

MEBIBYTE = 2**20


@dataclass(frozen=True)
class Limits:
    message_bytes: int = 64 * MEBIBYTE
    images: int = 4096  # a request
    pixels: int = MAX_PIXELS  # an image file; a larger one gets its own error
    queued_bytes: int = 256 * MEBIBYTE  # requests that are waiting or running

    def check_count(self, count: int) -> None:
        if count > self.images:
            raise LimitError(
                f"The request has {count} images; the limit is {self.images}. Split it."
            )
