"""The samples under review, with their keys and embeddings. MODEL.run keeps those."""

import zipfile
from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..core.annotations.id_lookup import IdLookup
from ..core.answers.keys import KEY_BYTES, Picture, content_key, key_of, pixel_keys
from ..core.answers.last_pile import in_run_folder
from ..core.cache import code_key
from ..core.errors import InputError
from ..core.files import replacing
from ..core.inputs.node import Node
from ..core.model.model_folder import StrPath, run_folder
from ..core.parallel import ordered_map
from ..core.progress import Progress
from ..core.sources.source import Chunk, PathsSource, Source, identity_of
from ..serve import Labeler

CACHE = "embeddings.npz"
EMBEDDING = 3  # its place among a graph's outputs


class _Entry(NamedTuple):
    stamp: bytes  # of a file's place, size and times, which spares reading it
    content: bytes
    pixels: bytes
    code: NDArray[np.float32]


class Pile:
    """Inputs that prepare to the same pixels are one *sample*, and samples have the rows."""

    def __init__(
        self, model: StrPath, labeler: Labeler, source: Source, progress: Progress
    ) -> None:
        self.source, self.ids, self.intake = source, source.ids(), labeler.intake
        self.stated = labeler.stated
        entries = _entries(model, labeler, source, progress)
        self.errors = [one if isinstance(one, str) else "" for one in entries]
        if all(self.errors):
            raise InputError(
                f"No input can be read: {self.errors[0] if entries else 'there are none'}."
            )
        self.rows: dict[bytes, int] = {}  # by either key
        self.copies: list[list[Picture]] = []  # of each row
        self.row_of = np.full(len(entries), -1)  # for each id
        codes: list[NDArray[np.float32]] = []
        for at, entry in enumerate(entries):
            if not isinstance(entry, str):
                if (row := self.rows.setdefault(entry.pixels, len(codes))) == len(codes):
                    codes.append(entry.code)
                    self.copies.append([])
                self.row_of[at] = self.rows[entry.content] = row
                self.copies[row].append(Picture(entry.content, entry.pixels, self.ids[at]))
        self.codes = np.stack(codes)
        self._read_as = [None if isinstance(one, str) else one[:2] for one in entries]

    def __len__(self) -> int:
        return len(self.copies)

    @property
    def place(self) -> str:
        paths = self.source.opened_as or []
        return ", ".join(paths.values() if isinstance(paths, dict) else paths)[:300]

    @cached_property
    def lookup(self) -> IdLookup:
        return IdLookup(self.ids, isinstance(self.source, PathsSource))

    def changed(self, places: Sequence[int]) -> set[int]:
        """Those of ascending `places` whose files are no longer what was read."""
        items = self.source.take(places) if self.source.in_files else []
        return {
            at
            for at, item in zip(places, items, strict=False)
            if (was := self._read_as[at])
            and key_of(identity_of(item)) != was[0]
            and content_key(item) != was[1]
        }

    def ids_of(self, rows: Iterable[int]) -> list[str]:
        """Each sample's first."""
        return [self.copies[row][0].id for row in rows]

    def row(self, given: object, place: str = "") -> int:
        """From an id as a person writes it."""
        written = str(given)
        found = [self._exact[written]] if written in self._exact else self.lookup.rows_of(written)
        if len(found) > 1:
            first, second = (self.ids[at] for at in found[:2])
            raise InputError(f"{place}{written} could be {first} or {second}. Give the whole id.")
        if not found:
            raise InputError(
                f"{place}The pile has no id {written[:200]!r}. Ids are paths inside its folder, or "
                f"row numbers from 0, such as {self.ids[0]!r}."
            )
        if error := self.errors[found[0]]:
            raise InputError(
                f"{place}{written} cannot be read ({error}). Mend it, or leave it out."
            )
        return int(self.row_of[found[0]])

    @cached_property
    def _exact(self) -> dict[str, int]:
        return {one: at for at, one in enumerate(self.ids)}


def _entries(
    model: StrPath, labeler: Labeler, source: Source, progress: Progress
) -> list[_Entry | str]:
    """An unreadable input has its error."""
    facts = code_key("core.decoding", "core.inputs"), labeler.intake.preparations
    trials = (runtime.trial[EMBEDDING][0].tobytes() for runtime in labeler.runtimes)
    maker = key_of(repr(facts).encode() + b"".join(trials)).hex()
    stored = _read_cache(model, maker)
    by_stamp, by_content = {one.stamp: one for one in stored}, {one.content: one for one in stored}

    def work(chunk: Chunk) -> list[_Entry | str]:
        found: dict[int, _Entry | str] = {}
        new = {}
        for at, item in enumerate(chunk.items):
            if (stamp := key_of(identity_of(item))) in by_stamp:
                found[at] = by_stamp[stamp]
            # A node's embedding changes with its neighbours.
            elif (content := content_key(item)) in by_content and not isinstance(item, Node):
                found[at] = by_content[content]._replace(stamp=stamp)
            else:
                new[at] = stamp, content
        if new:
            items = chunk.items if not found else [chunk.items[at] for at in new]
            prepared, errors = labeler.intake.prepare_all(items)
            codes = labeler.label_prepared(prepared, errors, errors, True, False).embedding
            assert codes is not None
            for at, pixels, code, error in zip(
                new, pixel_keys(prepared), codes, errors, strict=True
            ):
                found[at] = error or _Entry(*new[at], pixels, code)
        return [found[at] for at in range(len(chunk.ids))]

    entries: list[_Entry | str] = []
    with progress.task("Reading the pile", len(source)) as task:
        for part in ordered_map(work, source.batches(labeler.batch_size), labeler.threads):
            entries += part
            task.advance(len(part))
    own = {one.stamp: one for one in entries if not isinstance(one, str)}
    if own.keys() - by_stamp.keys():
        contents = {one.content for one in own.values()}
        _write_cache(
            model, maker, [*own.values(), *(e for e in stored if e.content not in contents)]
        )
    return entries


def _read_cache(model: StrPath, maker: str) -> list[_Entry]:
    with (
        suppress(OSError, EOFError, KeyError, ValueError, zipfile.BadZipFile),
        np.load(run_folder(model) / CACHE) as stored,
    ):
        if stored["maker"] == maker:
            keys = stored["keys"].view(f"V{KEY_BYTES}").reshape(-1, 3).tolist()
            return [
                _Entry._make([*own, code]) for own, code in zip(keys, stored["codes"], strict=True)
            ]
    return []


def _write_cache(model: StrPath, maker: str, entries: list[_Entry]) -> None:
    keys = np.frombuffer(b"".join(key for one in entries for key in one[:3]), np.uint8)
    with suppress(OSError), replacing(in_run_folder(model, CACHE)) as out:
        np.savez(out, maker=maker, keys=keys, codes=np.stack([one.code for one in entries]))
