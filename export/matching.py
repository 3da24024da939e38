"""Carries an old model's cluster ids and names over to the model that replaces it."""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import linear_sum_assignment
from torch import Tensor

from ..core.answers.answers_file import AnswersFile
from ..core.answers.renaming import names_with_edits
from ..core.errors import InputError, ModelError
from ..core.model.labels import UNREADABLE
from ..core.model.model_folder import StrPath, read_manifest
from ..core.sources.reader import Data, open_data
from ..core.sources.source import spread
from ..core.sources.spread_source import for_model
from ..train.engine.estimator import Clusterer
from ..train.engine.fit import Fit
from ..train.engine.frozen_features import outputs_of
from ..train.engine.predictor import fit_of
from ..train.networks.view_model import TrainedModel
from .weights import load_model

LEAST_SHARE = 0.6  # of a new cluster must come from an old one, or the old name would mislead
BATCHES = 64


@dataclass(frozen=True)
class Matching:
    kept: int
    moved: dict[int, int]  # old ids beyond the new count, and the ids that they have now
    lost: dict[int, str]  # old clusters with no match, and their names
    new: list[int]

    def __str__(self) -> str:
        one = "1 cluster matches the old model's, and keeps its id and name."
        many = f"{self.kept} clusters match the old model's, and keep their ids and names."
        lines = [one if self.kept == 1 else many]
        lines += [
            f"Old cluster {old} matches too, and is now {new}." for old, new in self.moved.items()
        ]
        if self.lost:
            lost = (f"{old} ({name})" if name else str(old) for old, name in self.lost.items())
            lines.append(f"Old ids with no match: {', '.join(lost)}.")
        if self.new:
            lines.append(f"New ids with no match: {', '.join(map(str, self.new))}.")
        return "\n".join(lines)


def match_clusters(estimator: Clusterer | Fit, old_model: StrPath, images: Data) -> Matching:
    """Renumber and name a fitted estimator's clusters. `images` are those it was fitted on."""
    fit, old = fit_of(estimator), load_model(old_model)
    old.names = names_with_edits(AnswersFile(old_model), read_manifest(old_model))
    count, old_count = len(fit.model.names), len(old.names)
    overlap = np.zeros((count, old_count))
    np.add.at(overlap, _both_labels(fit, old, images), 1)

    groups = np.array(read_manifest(old_model).groups)
    acts_as_one = groups[:, None] == groups
    fits = overlap @ acts_as_one > LEAST_SHARE * overlap.sum(1, keepdims=True)
    pairs = zip(*linear_sum_assignment(fits * (overlap + 1), maximize=True), strict=True)
    matched = {int(new): int(was) for new, was in pairs if fits[new, was]}

    ids = {new: was for new, was in matched.items() if was < count}
    free = sorted(set(range(count)) - set(ids.values()))
    ids |= zip([new for new in range(count) if new not in ids], free, strict=True)
    fit.renumber([ids[new] for new in range(count)])
    names = fit.model.names
    for new, was in matched.items():
        names[ids[new]] = names[ids[new]] or old.names[was]  # the examples have the last word
    return Matching(
        kept=sum(was < count for was in matched.values()),
        moved={was: ids[new] for new, was in matched.items() if was >= count},
        lost={was: name for was, name in enumerate(old.names) if was not in matched.values()},
        new=sorted(ids[new] for new in range(count) if new not in matched),
    )


def _both_labels(fit: Fit, old: TrainedModel, images: Data) -> tuple[np.ndarray, np.ndarray]:
    """By the views that the old model knows."""
    rows, intake = np.flatnonzero(fit.clusters != UNREADABLE), old.intake
    if (codes := _recoded(fit, old)) is not None:
        return fit.clusters[rows], old.head_outputs(codes, fit.roster.present)["cluster"]
    rows = rows[spread(len(rows), BATCHES * intake.batch_size)]
    try:
        source = for_model(open_data(images), old.spreading, strict=False)
    except InputError as error:
        raise ModelError(f"It cannot label the new data. {error}") from error
    items, names = source.take(rows.tolist()), fit.model.intake.names
    if len(names) > 1 and set(names) & set(intake.names):
        items = [{n: one[n] for n in intake.names if one.get(n) is not None} for one in items]
        rows, items = rows[list(map(bool, items))], list(filter(None, items))
    try:
        prepared, errors = intake.prepare_all(items)
    except InputError as error:
        raise ModelError(f"It cannot label the new data. {error}") from error
    readable = np.array(errors) == ""
    return fit.clusters[rows][readable], outputs_of(old, prepared)["cluster"][readable]


def _recoded(fit: Fit, old: TrainedModel) -> list[Tensor] | None:
    """The old model's codes, if they can be had without the images."""
    new = fit.model
    if (old.intake.names, old.intake.preparations) != (new.intake.names, new.intake.preparations):
        return None
    views = zip(old.views, new.views, fit.codes, strict=True)
    codes = [was.encoder.recode(own.cpu(), now.encoder) for was, now, own in views]
    found = [one for one in codes if one is not None]
    return found if len(found) == len(codes) else None
