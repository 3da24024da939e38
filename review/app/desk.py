"""What all tabs share: the pile, its answers and the latest forecast, which it keeps up."""

import logging
import threading
import time
from contextlib import suppress
from typing import NamedTuple

from ...core.answers.answers_file import AnswersFile
from ...core.errors import DcspcError, InputError, first_line
from ...core.model.model_folder import read_manifest
from ...core.sources.source import Source
from ..board import stored
from ..board.catalogue import Catalogue
from ..board.forecast import Forecast
from ..board.tally import Tally
from .order import Order
from .pictures import Pictures
from .remote import Remote

LOOK_EVERY = 0.2  # seconds
BETWEEN_WRITES = 0.02  # of embeddings, so that clicks get their turn
PAUSE = 0.8  # after a change, since people make several in a row
HEAD_START = 2.0  # for the first screen, before the learner takes a core

log = logging.getLogger("dcspc")


class Latest(NamedTuple):
    tally: Tally
    pictures: Pictures
    forecast: Forecast


class Desk:
    """`lock` guards the tallies, and whatever is made from them."""

    latest: Latest

    def __init__(self, order: Order, source: Source) -> None:
        self.order, self.remote, self.lock = order, Remote(order), threading.RLock()
        self.manifest = read_manifest(order.model)
        self.asked: set[tuple[str, int]] = set()  # piles' keys and rows
        self.is_learning, self.trouble = False, ""
        self._index, self._learning, self._ended = (
            source.index(),
            threading.Lock(),
            threading.Event(),
        )
        self._learned: tuple[str, str] | None = None  # the stamp that this run last learned

    def open(self) -> None:
        """The stored pile serves until the learner has looked at the files again."""
        model, origin = self.order.model, self.order.origin
        catalogue = stored.load(model, Catalogue, origin)
        forecast = stored.load(model, Forecast, origin)
        saved = AnswersFile(model).saved(self.manifest.model_id)
        if (
            catalogue
            and forecast
            and saved
            and (catalogue.key, catalogue.guess) == (forecast.pile, saved[0].guess)
            and catalogue.ids == self._index.ids
        ):
            self._take(catalogue, forecast)
        else:
            self._take(*self.remote("forecast", ""))
            self._learned = self.latest.forecast.steps, self.latest.forecast.revision
        for work in (self._keep_up, self._keep_writing):
            threading.Thread(target=work, daemon=True).start()

    def close(self) -> None:
        self._ended.set()
        self.remote.close()
        self._write_all_codes()

    def stamp(self) -> tuple[str, str]:
        """Of the answers and the model, as they are on disk."""
        with self.lock:
            self.latest.tally.refresh()
            self.manifest = read_manifest(self.order.model)
            return self.latest.tally.checksum, self.manifest.revision

    @property
    def is_saved(self) -> bool:
        forecast = self.latest.forecast
        return forecast.is_saved and self.stamp() == (forecast.steps, forecast.revision)

    def learn(self) -> None:
        """Returns when the forecast knows all that has been said until now."""
        with self._learning:
            if self.stamp() != self._learned:
                self.is_learning = True
                try:
                    self._take(*self.remote("forecast", self.latest.forecast.pile))
                finally:
                    self.is_learning = False
                self._learned = self.latest.forecast.steps, self.latest.forecast.revision
            self.trouble = ""

    def _take(self, catalogue: Catalogue | None, forecast: Forecast) -> None:
        if catalogue is None:
            self.latest = self.latest._replace(forecast=forecast)
            return
        if catalogue.ids != self._index.ids:
            self._index = self.order.source().index()
            if catalogue.ids != self._index.ids:
                raise InputError("The pile's files keep changing. Review it when they are settled.")
        intake = read_manifest(self.order.model).intake(self.order.stated)
        pictures = Pictures(catalogue, self._index, intake)
        self._write_all_codes()
        catalogue.warm_up()
        self.latest = Latest(Tally(self.order.model, catalogue), pictures, forecast)

    def _write_all_codes(self) -> None:
        with self.lock, suppress(InputError):  # a save writes them too
            while hasattr(self, "latest") and self.latest.tally.write_codes():
                pass

    def _keep_writing(self) -> None:
        """Apart from the lessons, which take seconds."""
        self._ended.wait(HEAD_START)
        with self.lock, suppress(InputError):
            self.latest.tally.find_unwritten()
        while not self._ended.wait(BETWEEN_WRITES):
            try:
                with self.lock:
                    self.latest.tally.write_codes()
            except InputError:  # such as a full disk, which the next answer will tell of
                self._ended.wait(HEAD_START)

    def _keep_up(self) -> None:
        seen, since, failed = None, 0.0, None
        self._ended.wait(HEAD_START)
        while not self._ended.wait(LOOK_EVERY):
            stamp = None
            try:
                if (stamp := self.stamp()) != seen:
                    seen, since, failed = stamp, time.monotonic(), None
                elif stamp != failed and time.monotonic() - since > PAUSE:
                    self.learn()
            except Exception as error:  # the answers are still taken
                if not self._ended.is_set():
                    failed, self.trouble = stamp, explained(error)


def explained(error: Exception) -> str:
    if isinstance(error, OSError):
        return f"{error.strerror or error}{f' ({error.filename})' if error.filename else ''}."
    if not isinstance(error, DcspcError):
        log.error("The review has met a fault.", exc_info=error)
    return first_line(error)
