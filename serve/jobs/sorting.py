"""One sub-folder a cluster, filled with links or copies. Originals are only ever read."""

import os
import re
import shutil
import unicodedata
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from ...core.decoding.decoder import true_extension
from ...core.errors import InputError
from ...core.inputs.images import Item, Sample
from ...core.inputs.intake import Intake
from ...core.inputs.reading import Stated
from ...core.locking import locked
from ...core.model.labels import Labels
from ...core.model.manifest import Manifest
from ...core.model.model_folder import StrPath
from ...core.progress import Progress
from ...core.sources.folder_source import OUTPUT_MARKER
from ...core.sources.source import Source
from .journal import JOURNAL_SUFFIX

DOUBTFUL = "_doubtful"
STAGING = ".dcspc-staging"
LOCK = ".dcspc-lock"
LONGEST_STEM = 200  # bytes, of the 255 that file systems allow

# What some file system forbids or would hide, and Windows' device names.
_UNSAFE = re.compile(r'[\\/:*?"<>|\x00-\x1f]|^[. ]|[. ]$|^(?=(?i:con|prn|aux|nul|com\d|lpt\d)$)')


class Sorter:
    def __init__(self, folder: StrPath, *, copy: bool = False, min_confidence: float = 0.0) -> None:
        self.folder, self.copy, self.min_confidence = Path(folder), copy, min_confidence
        self.sorted = self.doubtful = 0
        if not 0 <= min_confidence <= 1:
            raise InputError(f"Confidence runs from 0 to 1, so {min_confidence:g} cannot bound it.")
        self._check_empty()

    def journal_path(self) -> Path:
        return self.folder / f".dcspc-labels{JOURNAL_SUFFIX}"

    @contextmanager
    def claimed(self) -> Iterator[None]:
        """For the whole of one job."""
        self.folder.mkdir(parents=True, exist_ok=True)
        with locked(self.folder / LOCK, self.folder, wait=False):
            self._check_empty()
            yield

    def _check_empty(self) -> None:
        if self.folder.exists() and not (self.folder.is_dir() and _holds_nothing(self.folder)):
            raise InputError(f"{self.folder} is not an empty folder. Sort into a new or empty one.")

    @contextmanager
    def staged(
        self,
        source: Source,
        parts: Iterable[Labels],
        manifest: Manifest,
        stated: Stated,
        progress: Progress,
    ) -> Iterator[None]:
        """The sub-folders appear together, when the block ends."""
        staging = self.folder / STAGING
        shutil.rmtree(staging, ignore_errors=True)  # left by a job that was killed
        staging.mkdir(parents=True)
        (self.folder / OUTPUT_MARKER).touch()
        names = folder_names(manifest)
        intake = manifest.intake(stated)
        items = (item for chunk in source.chunks(256) for item in chunk.items)
        with progress.task("Sorting", len(source)) as task:
            for row, (item, cluster, confidence) in enumerate(_rows(items, parts)):
                if cluster >= 0:
                    is_doubtful = confidence < self.min_confidence
                    target = staging / (DOUBTFUL if is_doubtful else names[cluster])
                    self._place(item, row, target, intake)
                    self.doubtful += is_doubtful
                    self.sorted += not is_doubtful
                task.advance()
        yield
        for group in staging.iterdir():
            group.rename(self.folder / group.name)
        staging.rmdir()

    def _place(self, sample: Item | Sample, row: int, target: Path, intake: Intake) -> None:
        views = intake.views_of(sample)
        files = [Path(item) for item in views.values() if isinstance(item, str | os.PathLike)]
        stem = str(row)
        if files:
            name = os.fsencode(files[0].stem)[:LONGEST_STEM].decode(errors="ignore").lstrip(".")
            # A sample's views get one name that no other sample has, so that they pair again.
            stem = (name or "image") + (f"-{row}" if len(intake) > 1 else "")
        for view, item in views.items():
            folder = target / intake.names[view] if len(intake) > 1 else target
            folder.mkdir(parents=True, exist_ok=True)
            how = intake.preparations[view]
            if not isinstance(item, str | os.PathLike):
                how.save(item, folder / stem)
                continue
            extension = ".npy" if how.kind != "image" else true_extension(Path(item))
            while os.path.lexists(path := folder / f"{stem}{extension}"):
                stem += f"-{row}"
            if self.copy:
                shutil.copy2(item, path)
            else:
                _link(path, Path(item).resolve())


def _holds_nothing(folder: Path) -> bool:
    """But hidden files, and the journal of a table that is to lie in it."""
    return all(
        entry.name.startswith(".")
        or (entry.is_file() and entry.name.endswith(JOURNAL_SUFFIX))
        or (entry.is_dir() and not entry.is_symlink() and _holds_nothing(entry))
        for entry in folder.iterdir()
    )


def _link(path: Path, original: Path) -> None:
    try:
        path.symlink_to(original)
    except OSError:  # on Windows, only a hard link needs no privilege
        try:
            path.hardlink_to(original)
        except OSError as error:
            raise InputError(
                f"Cannot link to {original}: {error.strerror}. Give --copy to sort copies."
            ) from error


def folder_names(manifest: Manifest) -> list[str]:
    """One a cluster. Different names never share a folder, even where letter case is ignored."""
    digits = len(str(manifest.n_clusters - 1))
    taken, chosen = {DOUBTFUL}, list[str]()
    for cluster, (name, group) in enumerate(zip(manifest.names, manifest.groups, strict=True)):
        if group != cluster:
            chosen.append(chosen[group])
            continue
        short = name.encode()[:LONGEST_STEM].decode(errors="ignore")
        safe = _UNSAFE.sub("_", short) or f"cluster_{cluster:0{digits}}"
        while (key := unicodedata.normalize("NFC", safe.casefold())) in taken:
            safe += f"-{cluster}"
        taken.add(key)
        chosen.append(safe)
    return chosen


def _rows(
    items: Iterator[Item | Sample], parts: Iterable[Labels]
) -> Iterator[tuple[Item | Sample, int, float]]:
    for labels in parts:
        for cluster, confidence in zip(
            labels.cluster.tolist(), labels.confidence.tolist(), strict=True
        ):
            yield next(items), cluster, confidence
