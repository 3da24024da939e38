"""What the app is to open, in a form that another process can take."""

from pathlib import Path
from typing import NamedTuple

from ...core.inputs.reading import Stated
from ...core.model.runtime import DeviceName
from ...core.sources.reader import open_again
from ...core.sources.source import Source


class Order(NamedTuple):
    model: Path
    data: list[str] | dict[str, str] | Source  # paths, wherever they are enough
    device: DeviceName
    stated: Stated
    verbose: bool

    def source(self) -> Source:
        return self.data if isinstance(self.data, Source) else open_again(self.data)

    @property
    def origin(self) -> object:
        """Of the stored catalogue. Data in memory cannot be known again, and has None."""
        return None if isinstance(self.data, Source) else [self.data, self.stated]
