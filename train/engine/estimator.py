"""What all methods share as scikit-learn estimators: `fit`, `predict` and `transform`."""

from abc import abstractmethod
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar, Literal, Self

import numpy as np
import torch
from numpy.typing import NDArray
from sklearn.base import ClusterMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted
from torch import Tensor

from ...core.errors import InputError
from ...core.inputs.intake import AnyPreparation, Intake
from ...core.inputs.reading import Stated
from ...core.inputs.vectors import VectorPreparation
from ...core.machine import usable_cores
from ...core.model.curves import Curves
from ...core.model.fusion import Arrays
from ...core.model.labels import UNREADABLE, LabelMaker, Labels
from ...core.model.manifest import Manifest
from ...core.parallel import ordered_map
from ...core.progress import Progress
from ...core.sources.reader import Data, open_data
from ...core.sources.source import Source
from ...core.sources.survey import Survey
from ...core.sources.view_columns import columns_of, presence
from ..data.guidance import Guidance, read_guidance
from ..data.inspection import ReadSummary, Seen, check_linked, look_at
from ..data.loading import Loaded, assemble, load
from ..data.training_set import TrainingSet
from ..devices import choose_device, computing, has_fast_bfloat16
from ..networks.view_model import TrainedModel, ViewModel
from .fitted import Fitted
from .quality import judge
from .runner import Run
from .settings import Settings
from .view_joining import join_views

LARGEST_DEFAULT_SIDE = 32
MAX_IMAGES = 100_000

Views = Literal["one", "several", "any"]


@dataclass(frozen=True)
class Start:
    """What a fit starts from."""

    source: Source
    seen: dict[str, Seen]
    guidance: Guidance
    seed: int
    device: torch.device
    progress: Progress


@dataclass(repr=False, eq=False)
class Clusterer(ClusterMixin, TransformerMixin, Settings):  # type: ignore[misc]
    method: ClassVar[str]
    views: ClassVar[Views] = "one"
    finds_k: ClassVar[bool] = False

    @abstractmethod
    def _train(self, run: Run) -> list[Fitted]: ...

    def fit(self, X: Data, y: None = None) -> Self:  # noqa: N803
        """Learn from data in any form that `Labeler` takes. `y` is never read."""
        settings = self.checked_settings(strict=True)
        if self.n_clusters is None and not self.finds_k:
            raise InputError(
                f"{self.method} needs the number of clusters. Give -k (n_clusters in Python)."
            )
        progress = Progress(self.verbose)
        device, reason = choose_device(self.device)
        source = open_data(X)
        self._check_views(len(source.views()))
        self._check_count(len(source), "samples" if source.views() else "images")
        guidance = read_guidance(source, settings.get("examples"), settings.get("pairs"))
        guidance.check_fits(self.n_clusters)
        progress.say(f"Training on {device.type} ({reason}).")
        seen = look_at(source, Stated.of(self.value_range, self.bands, self.frame), progress)
        with computing():
            self._fit(Start(source, seen, guidance, self._seed(), device, progress))
        return self

    def fit_predict(self, X: Data, y: None = None) -> NDArray[np.int64]:  # noqa: N803
        """Unlike `labels_`, this covers the images that `max_images` left out of the fit."""
        source = open_data(X)
        labels: NDArray[np.int64] = self.fit(source).labels_.copy()
        if others := np.setdiff1d(np.arange(len(source)), self.rows_).tolist():
            labels[others] = self.predict(source.subset(others))
        return labels

    def predict(self, X: Data) -> NDArray[np.int64]:  # noqa: N803
        return self._outputs(X)["cluster"]

    def predict_proba(self, X: Data) -> NDArray[np.float32]:  # noqa: N803
        return self._outputs(X)["scores"]

    def transform(self, X: Data) -> NDArray[np.float32]:  # noqa: N803
        """The embeddings."""
        return self._outputs(X)["embedding"]

    def training_outputs(self) -> Arrays:
        """Of the images at `rows_`. An unreadable one has another's, for `errors_` to blank."""
        readable = np.array(self.errors_) == ""
        return {name: one[np.cumsum(readable) - 1] for name, one in self.outputs_.items()}

    def training_labels(self, manifest: Manifest) -> Labels:
        """As the exported model gives them. No encoder runs."""
        return LabelMaker(manifest)(self.training_outputs(), self.ids_, self.errors_)

    @property
    def n_features_in_(self) -> int:
        """Only of a model of vectors."""
        return self._vectors().size

    @property
    def feature_names_in_(self) -> NDArray[np.object_]:
        if (columns := self._vectors().columns) is None:
            raise AttributeError("The features that were fitted on had no names.")
        return np.array(columns, object)

    def renumber(self, new_ids: list[int]) -> None:
        """Cluster i becomes `new_ids[i]`."""
        for view in self.model_.views:
            owners = view.head.centroid_cluster
            owners.copy_(torch.tensor(new_ids).to(owners)[owners])
        self.model_.names[:] = [self.model_.names[old] for old in np.argsort(new_ids)]
        self._record()

    def _fit(self, start: Start) -> None:
        intake = Intake({name: self._preparation(name, one) for name, one in start.seen.items()})
        source, progress = self._sample(start), start.progress
        columns = columns_of(source, intake.names)
        views = [
            self._load(*view, start)
            for view in zip(intake.names, intake.preparations, columns, strict=True)
        ]
        prepared, self.errors_ = assemble(views, presence(source, intake.names), intake)
        self.ids_, self.present_ = source.ids(), prepared.present
        progress.say(ReadSummary(intake, self.present_, self.errors_, source.passed_over_text()))
        self._check_count(len(prepared), f"readable {intake.noun}")
        check_linked(self.present_, intake.names, self.n_clusters or 2)

        data = TrainingSet(prepared.views, start.device, self.present_, intake.of_bands)
        bfloat16 = has_fast_bfloat16(start.device) if self.bfloat16 is None else self.bfloat16
        guidance = start.guidance.among(self.rows_, self.ids_, self.errors_)
        run = Run(data, start.seed, bfloat16, self._folder, progress, intake.names, guidance)
        self._check_count(len(run.distinct), f"different {intake.noun}")
        self.curves_: Curves = run.curves
        fitted = self._train(run)

        self.codes_ = [one.codes for one in fitted]
        models = join_views(intake, fitted, data)
        self.n_clusters_ = fitted[0].head.n_clusters
        settings = self._recorded_settings() | guidance.counts
        self.model_ = TrainedModel(models, self.method, settings, start.seed, [], [])
        self._record()
        self.model_.names = guidance.cluster_names(self.outputs_["cluster"], self.n_clusters_)
        self.samples_ = list(map(_check_sample, models, columns))
        self.quality_ = judge(self.model_, fitted, data, self.outputs_["cluster"], guidance)

    def _preparation(self, name: str, seen: Seen) -> AnyPreparation:
        return seen.preparation(self._side(seen), self.crop) if isinstance(seen, Survey) else seen

    def _load(self, name: str, preparation: AnyPreparation, column: Source, start: Start) -> Loaded:
        return load(column, preparation, self._folder, start.progress)

    def _side(self, seen: Survey) -> int:
        return self.size or min(max(seen.height, seen.width), LARGEST_DEFAULT_SIDE)

    def _default_limit(self) -> int:
        return MAX_IMAGES

    def _sample(self, start: Start) -> Source:
        total, limit = len(start.source), self.max_images or self._default_limit()
        self.labels_ = np.full(total, UNREADABLE)
        drawn = np.random.default_rng(start.seed).permutation(total)[:limit]
        self.rows_: list[int] = np.union1d(drawn, start.guidance.rows).tolist()
        if total > len(self.rows_):
            start.progress.say(
                f"Fitting on a random {len(self.rows_):,} of the {total:,} images (--max-images). "
                "dcspc label labels them all."
            )
        return start.source.subset(self.rows_)

    def _record(self) -> None:
        self.outputs_ = self.model_.head_outputs(self.codes_, self.present_)
        self.model_.cluster_sizes = np.bincount(self.outputs_["cluster"]).tolist()
        centres = [view.head.centroids.cpu().numpy() for view in self.model_.views]
        owners = [view.head.centroid_cluster.cpu().numpy() for view in self.model_.views]
        self.cluster_centers_ = centres if len(centres) > 1 else centres[0]
        self.centroid_cluster_ = owners if len(owners) > 1 else owners[0]
        self.labels_[np.array(self.rows_)[np.array(self.errors_) == ""]] = self.outputs_["cluster"]

    def _vectors(self) -> VectorPreparation:
        first, *others = self.model_.intake.preparations
        if others or not isinstance(first, VectorPreparation):
            raise AttributeError("The model was not fitted on one view of vectors.")
        return first

    @property
    def _k(self) -> int:
        assert self.n_clusters
        return int(self.n_clusters)

    @property
    def _folder(self) -> Path | None:
        return None if self.run_dir is None else Path(self.run_dir)

    def _complete_rows(self, run: Run) -> Tensor:
        rows = run.data.present.all(1).nonzero()[:, 0]
        if len(rows) < self._k:
            raise InputError(
                f"{self.method} clusters the samples that have every view, and only "
                f"{len(rows)} do. Use --method auto."
            )
        return rows

    def _check_views(self, count: int) -> None:
        if self.views == "one" and count > 1:
            raise InputError(
                f"{self.method} takes one view, and the data has {count}. Give one, or use "
                "--method auto or a multi-view method."
            )
        if self.views == "several" and count < 2:
            raise InputError(
                f"{self.method} needs two or more views. Give --view NAME=DIR for each, an .npz "
                "with view0, view1, ..., or in Python a dict from each view's name to its data."
            )

    def _check_count(self, count: int, of_what: str) -> None:
        if count < (wanted := self.n_clusters or 2):
            raise InputError(
                f"Cannot make {wanted} clusters from {count} {of_what}. "
                "Ask for fewer clusters or give more data."
            )

    def _outputs(self, data: Data) -> Arrays:
        check_is_fitted(self, "model_")
        source, intake, parts = open_data(data), self.model_.intake, []
        chunks = (
            (chunk.items for chunk in source.chunks(4 * intake.batch_size)) if len(source) else [[]]
        )
        ids = iter(source.ids())
        for prepared, errors in ordered_map(intake.prepare_all, chunks, usable_cores()):
            for error, image_id in zip(errors, ids, strict=False):
                if error:
                    raise InputError(f"Image {image_id}: {error}.")
            parts.append(self.model_.outputs(prepared))
        return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}


def _check_sample(view: ViewModel, column: Source) -> NDArray[np.generic]:
    return column.prepared_sample(view.preparation, view.check_size)
