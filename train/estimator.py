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
from ..core.errors import InputError, TrainingError
from ..core.labels import UNREADABLE
from ..core.preparation import Pixels, Preparation
from ..core.progress import Progress
from ..core.reader import Data, open_data
from ..core.source import Source
from ..core.survey import Survey, survey
from .data import TrainingSet
from .devices import DeviceName, choose_device, has_fast_bfloat16
from .encoder import Encoder
from .head import Head
from .loading import Loaded, load
from .runner import Run
from .view_model import TrainedModel, ViewModel, as_arrays

LARGEST_DEFAULT_SIDE = 32
CHECK_IMAGES = 16  # batches' worth kept for export to check the graph on

# They say where and how loudly a fit runs, so they are not recorded with the model.
_NOT_SETTINGS = ("device", "run_dir", "verbose", "random_state")


@dataclass(frozen=True)
class Fitted:
    """What a method hands back."""

    encoder: Encoder
    head: Head
    codes: Tensor  # of the training set, so that nothing encodes it again


@dataclass(repr=False, eq=False)
class Clusterer(ClusterMixin, TransformerMixin, BaseEstimator):  # type: ignore[misc]
    method: ClassVar[str]

    n_clusters: Annotated[int, Field(ge=2)] | None = None
    _: KW_ONLY
    size: Annotated[int, Field(ge=4, le=1024)] | None = None  # the longer side, in pixels
    crop: bool = False
    value_range: ValueRange | None = None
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
        with _repeatable():
            self._fit(source, survey(source, self.value_range), seed, device, progress)
        return self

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

    def _fit(
        self, source: Source, seen: Survey, seed: int, device: torch.device, progress: Progress
    ) -> None:
        preparation = seen.preparation(self._side(seen), self.crop)
        loaded = load(source, preparation, self._folder, progress)
        progress.say(describe_reading(source, loaded.errors, preparation))
        self._check_count(len(loaded.pixels), "readable images")
        self._check_count(_count_distinct(loaded.pixels, self.n_clusters or 2), "different images")
        bfloat16 = has_fast_bfloat16(device) if self.bfloat16 is None else self.bfloat16
        run = Run(TrainingSet([loaded.pixels], device), seed, bfloat16, self._folder, progress)
        self._finish(self._train(run), preparation, loaded, run)

    def _finish(self, fitted: Fitted, preparation: Preparation, loaded: Loaded, run: Run) -> None:
        head = fitted.head
        outputs = as_arrays([head(part) for part in fitted.codes.split(8192)])
        sizes = np.bincount(outputs["cluster"], minlength=head.n_clusters)
        if not sizes.all():
            raise TrainingError(
                f"Only {np.count_nonzero(sizes)} of the {head.n_clusters} clusters have images: "
                "the encoder cannot tell more apart. Ask for fewer clusters or train for longer."
            )
        settings = self.checked_settings()
        self.model_ = TrainedModel(
            views=[ViewModel(preparation, fitted.encoder, head)],
            method=self.method,
            settings={name: one for name, one in settings.items() if name not in _NOT_SETTINGS},
            seed=run.seed,
            cluster_sizes=sizes.tolist(),
            names=[""] * head.n_clusters,
        )
        self.n_clusters_ = head.n_clusters
        self.cluster_centers_ = head.centroids.cpu().numpy()
        self.centroid_cluster_ = head.centroid_cluster.cpu().numpy()
        self.labels_ = np.full(len(loaded.ids), UNREADABLE)
        self.labels_[[not error for error in loaded.errors]] = outputs["cluster"]
        self.curves_ = run.curves
        stride = max(1, len(loaded.pixels) // (CHECK_IMAGES * preparation.batch_size))
        self.sample_ = np.array(loaded.pixels[::stride])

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
        loaded = load(open_data(images), view.preparation, None, Progress())
        for image_id, error in zip(loaded.ids, loaded.errors, strict=True):
            if error:
                raise InputError(f"Image {image_id}: {error}.")
        return view.outputs(loaded.pixels)


def describe_reading(source: Source, errors: list[str], preparation: Preparation) -> str:
    failed = [error for error in errors if error]
    text = f"Read {len(errors) - len(failed):,} images as {preparation}."
    if failed:
        text += f" {len(failed):,} could not be read (the first: {failed[0]})."
    if source.passed_over:
        text += f" Passed over {source.passed_over:,} other files."
    return text


def _count_distinct(pixels: Pixels, enough: int) -> int:
    seen = set()
    for image in pixels:
        seen.add(hashlib.sha256(image).digest())
        if len(seen) >= enough:
            break
    return len(seen)


@contextmanager
def _repeatable() -> Iterator[None]:
    """cuDNN's fastest algorithms differ from run to run, and TF32 from the CPU's arithmetic."""
    with torch.backends.cudnn.flags(enabled=True, deterministic=True, allow_tf32=False):
        yield
