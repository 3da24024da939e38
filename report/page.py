"""Fills the page's template and writes it."""

import base64
import hashlib
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from importlib import resources
from pathlib import Path

import numpy as np
from jinja2 import Environment, StrictUndefined

from ..core.errors import InputError
from ..core.files import check_output, move_aside, replacing
from ..core.ids import path_of, spelt
from ..core.inputs.images import Item, Sample
from ..core.inputs.levels import ValueRange
from ..core.inputs.reading import Bands, Stated
from ..core.model.labels import Labels
from ..core.model.manifest import Manifest
from ..core.model.model_folder import StrPath
from ..core.model.training_record import Curves
from ..core.naming import LONGEST_NAME
from ..core.sources.reader import Data, open_data
from ..core.wording import counted
from .branches import outline_for, select_for_branches
from .paths import commands, path_shown
from .selection import (
    closest_pairs,
    lay_out_map,
    middles,
    select_for_map,
    select_groups,
    select_outliers,
    with_comparable_views,
)
from .thumbnails import SIDE, SIDE_ON_THE_MAP, thumbnails

SIGNATURE = b'<meta name="generator" content="dcspc">'
LISTED_UNREADABLE = 200
CURVE_POINTS = 200


def check_report_path(path: StrPath, replace: bool = False) -> None:
    check_output(Path(path), replace, "a report from dcspc", _is_report)


def _is_report(path: Path) -> bool:
    with path.open("rb") as file:
        return SIGNATURE in file.read(256)


def write_report(
    path: StrPath,
    images: Data,
    labels: Labels,
    manifest: Manifest,
    *,
    model: StrPath | None = None,
    curves: Curves | None = None,
    separations: Sequence[float] = (),
    verdict: str = "",
    value_range: ValueRange | None = None,
    bands: Bands | None = None,
    frame: int | str | None = None,
    replace: bool = False,
) -> None:
    """`labels` are those of `images`, with embeddings. The page's commands name `model`."""
    check_report_path(path, replace)
    source = open_data(images)
    if labels.embedding is None or len(labels) != len(source):
        raise InputError("A report needs these images' labels. Label them with embeddings=True.")
    intake = manifest.intake(Stated.of(value_range, bands, frame))
    groups, outliers = select_groups(labels, manifest), select_outliers(labels)
    outline = outline_for(labels, manifest, model)
    labels = with_comparable_views(labels, manifest)
    on_map = select_for_map(groups)
    in_strips = [row for group in groups for row in group.typical + group.doubtful] + outliers
    sides = {row: SIDE_ON_THE_MAP for row, _ in on_map} | dict.fromkeys(in_strips, SIDE)
    on_branches = select_for_branches(outline, {row for row, _ in on_map}) if outline else []
    sides = {row: SIDE_ON_THE_MAP for rows in on_branches for row in rows} | sides
    shown, paths = sorted(sides), list[str]()

    def noting_paths() -> Iterator[Item | Sample]:  # a data set decodes an item at each reading
        for row, item in zip(shown, source.subset(shown).each(), strict=True):
            paths.append(path_shown(item, labels.id[row]))
            yield item

    with ThreadPoolExecutor(1) as beside:  # t-SNE leaves a core idle
        laying_out = beside.submit(lay_out_map, labels, on_map)
        made = thumbnails(noting_paths(), [sides[row] for row in shown], intake)
    points = laying_out.result()
    pictures = {
        row: [picture, path, _caption(labels, row)]
        for row, path, picture in zip(shown, paths, made, strict=True)
    }
    unreadable = [row for row, error in enumerate(labels.error) if error]

    files = resources.files(__package__)
    script = "".join(files.joinpath(name).read_text("utf-8") for name in ("page.js", "naming.js"))
    environment = Environment(autoescape=True, undefined=StrictUndefined, trim_blocks=True)
    environment.filters.update(count="{:,}".format, counted=counted)
    page = environment.from_string(files.joinpath("page.html").read_text("utf-8")).render(
        style=files.joinpath("page.css").read_text("utf-8"),
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        manifest=manifest,
        noun=intake.noun,
        views=intake.names if len(intake) > 1 else [],
        has_bands=any(intake.preparations[at].shape[-1] > 1 for at in intake.of_bands),
        longest_name=LONGEST_NAME,
        readable=len(labels) - len(unreadable),
        passed_over=source.passed_over_text(),
        groups=groups,
        separations=separations,
        verdict=verdict,
        largest=max(1, *(len(group.rows) for group in groups)),
        pairs=closest_pairs(labels, groups),
        outline=outline,
        on_branches=on_branches,
        group_of={one: at for at, group in enumerate(groups) for one in group.clusters},
        points=points,
        titles=middles(points),
        outliers=outliers,
        outlier_count=int(labels.outlier.sum()),
        unreadable=[
            (spelt(path_of(labels.id[row])), labels.error[row])
            for row in unreadable[:LISTED_UNREADABLE]
        ],
        unreadable_count=len(unreadable),
        curves={name: _curve(losses) for name, losses in (curves or {}).items() if losses},
        images=pictures,
        sheet=intake.sheet,
        **commands(model, source),
    )
    Path(path).parent.mkdir(parents=True, exist_ok=True)

    def keep_another_file(_: Path, place: Path) -> None:
        if place.exists() and place.stat().st_size and not _is_report(place):
            move_aside(Path(path), "is not a report")

    with replacing(Path(path), keep_another_file) as out:
        out.write(page.encode())


def _caption(labels: Labels, row: int) -> str:
    name = f" ({labels.name[row]})" if labels.name[row] else ""
    return (
        f"Cluster {labels.cluster[row]}{name}, confidence {labels.confidence[row]:.2f}, "
        f"outlier score {labels.outlier_score[row]:.2f}"
    )


def _curve(losses: list[float]) -> dict[str, object]:
    """A polyline in a 100 by 100 box."""
    x = np.linspace(0, 1, max(2, min(CURVE_POINTS, len(losses))))
    y = np.interp(x * (len(losses) - 1), np.arange(len(losses)), losses)
    y = 1 - (y - y.min()) / (np.ptp(y) or 1)
    line = " ".join(f"{100 * a:.1f},{100 * b:.1f}" for a, b in zip(x, y, strict=True))
    return {"line": line, "first": losses[0], "last": losses[-1], "epochs": len(losses)}
