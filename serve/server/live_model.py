"""The model being served, swapped when its folder changes."""

import asyncio
import logging
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from ...core.errors import ModelChangedError, first_line
from ...core.model.model_folder import read_manifest
from ...core.sources.source import stamp_of
from ..local.labeler import Labeler

POLL_SECONDS = 0.5
RETIRED_SECONDS = 60.0  # how long a replaced model outlives the last request that named it
RETIRED_AT_MOST = 3

log = logging.getLogger("dcspc")


@dataclass
class Served:
    labeler: Labeler
    revision: str
    last_used: float = field(default_factory=time.monotonic)


class LiveModel:
    def __init__(self, folder: Path, load: Callable[[], Labeler]) -> None:
        self._folder, self._load = folder, load
        self._seen = self._stamp()
        self.ever_served: set[str] = set()
        self.current = self._loaded()
        self._retired: dict[str, Served] = {}

    def get(self, revision: str = "") -> Served:
        """The current model, or the one that a caller began with."""
        if revision in ("", self.current.revision):
            return self.current
        if revision not in self._retired:
            raise ModelChangedError(
                "The server's model was replaced during the call. Start it again."
            )
        served = self._retired[revision]
        served.last_used = time.monotonic()
        return served

    async def follow(self) -> None:
        while True:
            await asyncio.sleep(POLL_SECONDS)
            try:
                if served := await asyncio.to_thread(self._load_if_changed):
                    self.current.last_used = time.monotonic()
                    self._retired[self.current.revision], self.current = self.current, served
                    self._retired.pop(served.revision, None)
                    model_id = served.labeler.manifest.model_id
                    log.info("Now serving model %s, revision %s.", model_id, served.revision)
            except Exception as error:  # whatever is wrong with the new model, the old one works
                log.warning("Still serving the old model. %s", first_line(error))
            self._forget_unused()

    def _load_if_changed(self) -> Served | None:
        stamp = self._stamp()
        if stamp == self._seen:
            return None
        self._seen = stamp
        if read_manifest(self._folder).revision == self._revision_on_disk:
            return None
        return self._loaded()

    def _loaded(self) -> Served:
        labeler = self._load()
        self._revision_on_disk = labeler.stored_revision
        self.ever_served.add(labeler.manifest.revision)
        return Served(labeler, labeler.manifest.revision)

    def _stamp(self) -> object:
        """Every file counts, so that a model which is still being copied in is tried again."""
        try:
            stats = [(path.name, path.stat()) for path in sorted(self._folder.glob("[!.]*"))]
        except OSError:
            return None
        return [(name, one.st_ino, stamp_of(one)) for name, one in stats]

    def _forget_unused(self) -> None:
        cutoff = time.monotonic() - RETIRED_SECONDS
        recent = sorted(self._retired.values(), key=lambda one: one.last_used)[-RETIRED_AT_MOST:]
        self._retired = {one.revision: one for one in recent if one.last_used > cutoff}
