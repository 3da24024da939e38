"""scikit-learn's calls and attributes, read from a finished fit."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import ClusterMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from ...core.errors import InputError
from ...core.inputs.graphs import GraphPreparation
from ...core.inputs.vectors import VectorPreparation
from ...core.machine import usable_cores
from ...core.model.fusion import Arrays
from ...core.model.labels import UNREADABLE
from ...core.model.training_record import Curves
from ...core.model.tree import Linkage
from ...core.parallel import ordered_map
from ...core.sources.reader import Data, open_data
from ...core.sources.source import Source
from ...core.sources.spread_source import for_model
from .fit import Fit
from .frozen_features import outputs_of
from .quality import Quality
from .settings import Settings


class Predictor(ClusterMixin, TransformerMixin, Settings):  # type: ignore[misc]
    fit_: Fit

    def fit_predict(self, X: Data, y: None = None) -> NDArray[np.int64]:  # noqa: N803
        """Unlike `labels_`, this covers the images that `max_images` left out of the fit."""
        source = open_data(X)
        labels: NDArray[np.int64] = self.fit(source).labels_.copy()
        if others := np.setdiff1d(np.arange(len(source)), self.fit_.roster.rows).tolist():
            outputs, errors = self._outputs(self._read(source).subset(others), strict=False)
            labels[others] = np.where(list(map(bool, errors)), UNREADABLE, outputs["cluster"])
        return labels

    def predict(self, X: Data) -> NDArray[np.int64]:  # noqa: N803
        return self._outputs(self._read(X))[0]["cluster"]

    def predict_proba(self, X: Data) -> NDArray[np.float32]:  # noqa: N803
        return self._outputs(self._read(X))[0]["scores"]

    def transform(self, X: Data) -> NDArray[np.float32]:  # noqa: N803
        """The embeddings."""
        return self._outputs(self._read(X))[0]["embedding"]

    @property
    def labels_(self) -> NDArray[np.int64]:
        return fit_of(self).clusters

    @property
    def n_clusters_(self) -> int:
        return len(fit_of(self).model.names)

    @property
    def k_candidates_(self) -> list[int]:
        if not fit_of(self).groups.k_candidates:
            raise AttributeError("k was given, so it was not estimated.")
        return fit_of(self).groups.k_candidates

    @property
    def cluster_centers_(self) -> Any:
        return self._of_heads("centroids")

    @property
    def centroid_cluster_(self) -> Any:
        return self._of_heads("centroid_cluster")

    @property
    def linkage_(self) -> Linkage:
        """SciPy's, with a leaf for each sample whose `labels_` is not -1."""
        if (linkage := fit_of(self).linkage()) is None:
            raise AttributeError(f"{self.method} makes no tree. auto and cmhhc do.")
        return linkage

    @property
    def quality_(self) -> Quality:
        return fit_of(self).quality

    @property
    def curves_(self) -> Curves:
        return fit_of(self).curves

    @property
    def n_features_in_(self) -> int:
        """Only of a model of vectors."""
        return self._vectors().size

    @property
    def feature_names_in_(self) -> NDArray[np.object_]:
        if (columns := self._vectors().columns) is None:
            raise AttributeError("The features that were fitted on had no names.")
        return np.array(columns, object)

    def _of_heads(self, name: str) -> Any:
        """An array, or a list of them for several views."""
        each = [view.head.get_buffer(name).cpu().numpy() for view in fit_of(self).model.views]
        return each if len(each) > 1 else each[0]

    def _vectors(self) -> VectorPreparation:
        first, *others = fit_of(self).model.intake.preparations
        if others or not isinstance(first, VectorPreparation):
            raise AttributeError("The model was not fitted on one view of vectors.")
        return first.features if isinstance(first, GraphPreparation) else first

    def _read(self, data: Data) -> Source:
        return for_model(open_data(data), fit_of(self).model.spreading)

    def _outputs(self, source: Source, strict: bool = True) -> tuple[Arrays, list[str]]:
        """And each sample's error. If `strict`, the first one is raised."""
        model, parts, all_errors = fit_of(self).model, [], []
        intake, ids = model.intake, iter(source.ids())
        chunks = (chunk.items for chunk in source.batches(4 * intake.batch_size))
        for prepared, errors in ordered_map(intake.prepare_all, chunks, usable_cores()):
            for error, image_id in zip(errors, ids, strict=False):
                if error and strict:
                    raise InputError(f"Image {image_id}: {error}.")
            parts.append(outputs_of(model, prepared))
            all_errors += errors
        return {name: np.concatenate([one[name] for one in parts]) for name in parts[0]}, all_errors


def fit_of(fitted: Predictor | Fit) -> Fit:
    if isinstance(fitted, Fit):
        return fitted
    check_is_fitted(fitted, "fit_")
    return fitted.fit_
