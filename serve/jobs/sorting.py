"""One sub-folder a cluster, filled with links or copies. Originals are only ever read."""

import os
import shutil
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from itertools import count, islice
from pathlib import Path

from ...core.decoding.formats import true_extension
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
from ...core.sources.source import Source, files_of
from .file_names import DOUBTFUL, allowed_here, folder_names, stem_for
from .journal import JOURNAL_SUFFIX, belongs_to_a_job
from .placing import Placer

STAGING = ".dcspc-staging"
LOCK = ".dcspc-lock"

Row = tuple[Item | Sample, int, float]  # an input, its cluster and its confidence


class Sorter:
    """Sorts labelled inputs into a folder, as files that outlive their originals.

    Args:
        folder: A new or empty one.
        copy: Make copies, even where hard links would take no room.
        symlink: Make symbolic links, which break when the originals are moved or deleted.
        min_confidence: Inputs below it go to `_doubtful`.
    """

    def __init__(
        self,
        folder: StrPath,
        *,
        copy: bool = False,
        symlink: bool = False,
        min_confidence: float = 0.0,
    ) -> None:
        self.folder, self.min_confidence = Path(folder), min_confidence
        self.copy, self.symlink = copy, symlink
        self.sorted = self.doubtful = 0
        if copy and symlink:
            raise InputError("Give either --copy or --symlink.")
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
        """The sub-folders appear together, when the block ends. `parts` may be read twice."""
        staging = self.folder / STAGING
        shutil.rmtree(staging, ignore_errors=True)  # left by a job that was killed
        staging.mkdir(parents=True)
        (self.folder / OUTPUT_MARKER).touch()
        names, intake = folder_names(manifest), manifest.intake(stated)
        placer = Placer(self.folder, self.copy, self.symlink)
        self.sorted = self.doubtful = 0

        def originals_from(start: int) -> Iterator[Path]:
            for item, cluster, _ in islice(_rows(source, parts), start, None):
                yield from map(Path, files_of(item)) if cluster >= 0 else ()

        try:
            with progress.task("Sorting", len(source)) as task:
                for row, (item, cluster, confidence) in enumerate(_rows(source, parts)):
                    if cluster >= 0:
                        is_doubtful = confidence < self.min_confidence
                        target = staging / (DOUBTFUL if is_doubtful else names[cluster])
                        place = partial(placer.place, rest=partial(originals_from, row))
                        _put(item, row, target, intake, place)
                        self.doubtful += is_doubtful
                        self.sorted += not is_doubtful
                    task.advance()
            yield
        except BaseException:
            shutil.rmtree(staging, ignore_errors=True)  # or its copies would hold on to their room
            raise
        _move_into(self.folder, staging)


def _put(
    sample: Item | Sample,
    row: int,
    target: Path,
    intake: Intake,
    place: Callable[[Path, Path], None],
) -> None:
    views, has_views = intake.views_of(sample), len(intake) > 1
    folders = {
        view: target / allowed_here(intake.names[view]) if has_views else target for view in views
    }
    deepest = max(folders.values(), key=lambda folder: len(folder.name))
    first = next(map(Path, files_of(sample)), None)
    for view, item in views.items():
        folders[view].mkdir(parents=True, exist_ok=True)
        how, original = intake.preparations[view], None
        if isinstance(item, str | os.PathLike):
            original = Path(item)
            extension = true_extension(original) if how.kind == "image" else ".npy"
        else:
            content, extension = how.as_file(item)
        # A sample's views get one name that no other sample has, so that they pair again.
        for repeats in count(int(has_views and first is not None)):
            stem = stem_for(first or Path(str(row)), f"-{row}" * repeats, deepest)
            with suppress(FileExistsError):
                if original:
                    place(original, folders[view] / f"{stem}{extension}")
                else:
                    with (folders[view] / f"{stem}{extension}").open("xb") as file:
                        file.write(content)
                break


def _holds_nothing(folder: Path) -> bool:
    """But hidden files, and those of an unfinished job whose table is to lie in it."""
    return all(
        entry.name.startswith(".")
        or (entry.is_file() and belongs_to_a_job(entry))
        or (entry.is_dir() and not entry.is_symlink() and _holds_nothing(entry))
        for entry in folder.iterdir()
    )


def _move_into(folder: Path, staged: Path) -> None:
    """A folder of the same name may be there already, with hidden files or the table in it."""
    for entry in list(staged.iterdir()):
        if (place := folder / entry.name).is_dir() and entry.is_dir():
            _move_into(place, entry)
        elif os.path.lexists(place):
            raise InputError(f"{place} is in the way of the sorted files. Move it away.")
        else:
            entry.rename(place)
    staged.rmdir()


def _rows(source: Source, parts: Iterable[Labels]) -> Iterator[Row]:
    items = source.each()
    for labels in parts:
        for cluster, confidence in zip(
            labels.cluster.tolist(), labels.confidence.tolist(), strict=True
        ):
            yield next(items), cluster, confidence
