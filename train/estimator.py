"""What all methods share as scikit-learn estimators: settings, `fit`, `predict` and `transform`."""

import hashlib
import os
import secrets
from abc import abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import KW_ONLY, dataclass
from pathlib import Path
from typing import Annotated, Any, ClassVar, Self, get_type_hints

import numpy as np
import torch
from numpy.typing import NDArray
from pydantic import Field, NonNegativeInt, PositiveInt, TypeAdapter, ValidationError
from sklearn.base import BaseEstimator, ClusterMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted
from torch import Tensor

from ..core.arrays import ValueRange
from ..core.curves import Curves
from ..core.errors import InputError, TrainingError
from ..core.labels import UNREADABLE, LabelMaker, Labels
from ..core.manifest import Manifest
from ..core.preparation import Pixels, Preparation
from ..core.progress import Progress
from ..core.reader import Data, open_data
from ..core.source import Source, spread
from ..core.survey import Survey, survey
from .data import TrainingSet
from .devices import DeviceName, choose_device, has_fast_bfloat16
from .encoder import Encoder
from .head import Head
from .loading import load
from .quality import Quality, separation
from .runner import Run
from .view_model import TrainedModel, ViewModel

LARGEST_DEFAULT_SIDE = 32
MAX_IMAGES = 100_000

# They say where and how loudly a fit runs, so they are not recorded with the model.
_NOT_SETTINGS = ("device", "run_dir", "verbose", "random_state")


@dataclass(frozen=True)
class Start:
    """What a fit starts from."""

    source: Source
    seen: Survey
    seed: int
    device: torch.device
    progress: Progress


@dataclass(frozen=True)
class Fitted:
    """What a method hands back."""

    encoder: Encoder
    head: Head
    codes: Tensor  # of the training set, so that nothing encodes it again
    looks: Tensor  # a description of the same images that training has not shaped


@dataclass(repr=False, eq=False)
class Clusterer(ClusterMixin, TransformerMixin, BaseEstimator):  # type: ignore[misc]
    method: ClassVar[str]

    n_clusters: Annotated[int, Field(ge=2)] | None = None
    _: KW_ONLY
    size: Annotated[int, Field(ge=4, le=1024)] | None = None  # the longer side, in pixels
    crop: bool = False
    value_range: ValueRange | None = None
    max_images: PositiveInt | None = None  # fit on a seeded sample of this many
    random_state: NonNegativeInt | None = 0
    device: DeviceName = "auto"
    bfloat16: bool | None = None  # None: where the CPU has instructions for it
    batch_size: PositiveInt = 256
    run_dir: str | os.PathLike[str] | None = None  # checkpoints go here, and a fit resumes from it
    verbose: bool = False

    @abstractmethod
    def _train(self, run: Run) -> Fitted: ...

    def fit(self, X: Data, y: None = None) -> Self:  # noqa: N803
        """Learn from images in any form that `Labeler` takes. `y` is never read."""
        self.checked_settings(strict=True)
        progress = Progress(self.verbose)
        device, reason = choose_device(self.device)
        source = open_data(X)
        self._check_count(len(source), "images")
        progress.say(f"Training on {device.type} ({reason}).")
        seed = secrets.randbelow(2**31) if self.random_state is None else int(self.random_state)
        self.curves_: Curves = {}
        with _repeatable():
            self._fit(Start(source, survey(source, self.value_range), seed, device, progress))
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

    def checked_settings(self, strict: bool = False) -> dict[str, Any]:
        """Every parameter as its declared type. Unless `strict`, text is converted."""
        hints = get_type_hints(type(self), include_extras=True)
        settings = {}
        for name, value in self.get_params().items():
            if name == "run_dir":
                settings[name] = value
                continue
            if isinstance(value, np.generic | np.ndarray):
                value = value.tolist()
            if isinstance(value, list):
                value = tuple(value)
            try:
                settings[name] = TypeAdapter(hints[name]).validate_python(value, strict=strict)
            except ValidationError as error:
                remedy = error.errors()[0]["msg"].replace("Input", "It", 1)
                raise InputError(f"{name} cannot be {value!r}. {remedy}.") from None
        return settings

    def training_labels(self, manifest: Manifest) -> Labels:
        """Of the images at `rows_`, as the exported model gives them. No encoder runs."""
        readable = np.array(self.errors_) == ""
        outputs = {name: one[np.cumsum(readable) - 1] for name, one in self.outputs_.items()}
        return LabelMaker(manifest)(outputs, self.ids_, self.errors_)

    def renumber(self, new_ids: list[int]) -> None:
        """Cluster i becomes `new_ids[i]`."""
        view = self.model_.views[0]
        owners = view.head.centroid_cluster
        owners.copy_(torch.tensor(new_ids).to(owners)[owners])
        self._record(torch.from_numpy(self.outputs_["embedding"]).to(owners.device))

    def _fit(self, start: Start) -> None:
        preparation = start.seen.preparation(self._side(start.seen), self.crop)
        source, progress = self._sample(start, MAX_IMAGES), start.progress
        pixels, errors = load(source, preparation, self._folder, progress)
        self._check_reading(source, errors, preparation, progress)
        self._distinct(pixels)
        bfloat16 = has_fast_bfloat16(start.device) if self.bfloat16 is None else self.bfloat16
        run = Run(TrainingSet([pixels], start.device), start.seed, bfloat16, self._folder, progress)
        self.curves_ = run.curves
        self._finish(self._train(run), preparation, source, errors, start, pixels)

    def _sample(self, start: Start, default_limit: int) -> Source:
        total, limit = len(start.source), self.max_images or default_limit
        self.labels_ = np.full(total, UNREADABLE)
        self.rows_ = np.sort(np.random.default_rng(start.seed).permutation(total)[:limit]).tolist()
        if total > limit:
            start.progress.say(
                f"Fitting on a random {limit:,} of the {total:,} images (--max-images). "
                "dcspc label labels them all."
            )
        return start.source.subset(self.rows_)

    def _check_reading(
        self, source: Source, errors: list[str], preparation: Preparation, progress: Progress
    ) -> None:
        failed = [error for error in errors if error]
        text = f"Read {len(errors) - len(failed):,} images as {preparation}."
        if failed:
            text += f" {len(failed):,} could not be read (the first: {failed[0]})."
        if source.passed_over:
            text += f" Passed over {source.passed_over:,} other files."
        progress.say(text)
        self._check_count(len(errors) - len(failed), "readable images")

    def _distinct(self, images: NDArray[Any]) -> Tensor:
        """The first row of each different image."""
        firsts: dict[bytes, int] = {}
        for row, image in enumerate(images):
            firsts.setdefault(hashlib.sha256(image).digest(), row)
        self._check_count(len(firsts), "different images")
        return torch.tensor(list(firsts.values()))

    def _finish(
        self,
        fitted: Fitted,
        preparation: Preparation,
        source: Source,
        errors: list[str],
        start: Start,
        pixels: Pixels | None = None,
    ) -> None:
        view = ViewModel(preparation, fitted.encoder, fitted.head)
        count = fitted.head.n_clusters
        clusters = view.head_outputs(fitted.codes)["cluster"]
        if (filled := len(np.unique(clusters))) < count:
            raise TrainingError(
                f"Only {filled} of the {count} clusters have images: the encoder cannot tell "
                "more apart. Ask for fewer clusters or train for longer."
            )
        settings = {n: one for n, one in self.checked_settings().items() if n not in _NOT_SETTINGS}
        self.model_ = TrainedModel([view], self.method, settings, start.seed, [], [""] * count)
        self.n_clusters_, self.ids_, self.errors_ = count, source.ids(), errors
        if pixels is None:
            self.sample_ = source.prepared_sample(preparation, view.check_size)
        else:
            self.sample_ = np.array(pixels[spread(len(pixels), view.check_size)])
        self._record(fitted.codes)
        self.quality_ = Quality(
            self.model_.cluster_sizes, separation(fitted.looks.cpu().numpy(), clusters)
        )

    def _record(self, codes: Tensor) -> None:
        view = self.model_.views[0]
        self.outputs_ = view.head_outputs(codes)
        self.model_.cluster_sizes = np.bincount(self.outputs_["cluster"]).tolist()
        self.cluster_centers_ = view.head.centroids.cpu().numpy()
        self.centroid_cluster_ = view.head.centroid_cluster.cpu().numpy()
        self.labels_[np.array(self.rows_)[np.array(self.errors_) == ""]] = self.outputs_["cluster"]

    def _side(self, seen: Survey) -> int:
        return self.size or min(max(seen.height, seen.width), LARGEST_DEFAULT_SIDE)

    @property
    def _folder(self) -> Path | None:
        return None if self.run_dir is None else Path(self.run_dir)

    def _check_count(self, count: int, of_what: str) -> None:
        if count < (wanted := self.n_clusters or 2):
            raise InputError(
                f"Cannot make {wanted} clusters from {count} {of_what}. "
                "Ask for fewer clusters or give more images."
            )

    def _outputs(self, images: Data) -> dict[str, NDArray[Any]]:
        check_is_fitted(self, "model_")
        view = self.model_.views[0]
        source = open_data(images)
        pixels, errors = load(source, view.preparation, None, Progress())
        for image_id, error in zip(source.ids(), errors, strict=True):
            if error:
                raise InputError(f"Image {image_id}: {error}.")
        return view.outputs(pixels)


@contextmanager
def _repeatable() -> Iterator[None]:
    """cuDNN's fastest algorithms differ from run to run, and TF32 from the CPU's arithmetic."""
    with torch.backends.cudnn.flags(enabled=True, deterministic=True, allow_tf32=False):
        yield
