"""The result of labelling, the same from a local model and from a server."""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from .manifest import Manifest

UNREADABLE = -1


@dataclass(frozen=True)
class Labels:
    """One entry for each input, in order. An unreadable one has cluster -1, NaN and an error."""

    id: list[str]
    cluster: NDArray[np.int64]
    name: list[str]
    confidence: NDArray[np.float32]
    outlier_score: NDArray[np.float32]
    outlier: NDArray[np.bool_]
    error: list[str]
    embedding: NDArray[np.float32] | None  # (N, D), on request
    model_id: str
    revision: str  # of the manifest: it also changes with a name or the threshold

    def __len__(self) -> int:
        return len(self.cluster)

    def part(self, start: int, stop: int, embeddings: bool = True) -> "Labels":
        rows = slice(start, stop)
        return Labels(
            self.id[rows],
            self.cluster[rows],
            self.name[rows],
            self.confidence[rows],
            self.outlier_score[rows],
            self.outlier[rows],
            self.error[rows],
            self.embedding[rows] if embeddings and self.embedding is not None else None,
            self.model_id,
            self.revision,
        )

    @classmethod
    def join(cls, parts: Sequence[Self]) -> Self:
        if len(parts) == 1:
            return parts[0]
        joined: dict[str, Any] = {}
        for name, first in parts[0]._columns().items():
            columns = [getattr(part, name) for part in parts]
            is_list = isinstance(first, list)
            joined[name] = (
                [x for one in columns for x in one] if is_list else np.concatenate(columns)
            )
        return replace(parts[0], **joined)

    def with_errors(self, errors: list[str]) -> Self:
        """The same labels, with the rows that have an error marked unreadable."""
        if not any(errors):
            return self
        failed, embedding = np.array(errors) != "", self.embedding
        return replace(
            self,
            cluster=np.where(failed, UNREADABLE, self.cluster),
            name=["" if error else name for name, error in zip(self.name, errors, strict=True)],
            confidence=np.where(failed, np.nan, self.confidence),
            outlier_score=np.where(failed, np.nan, self.outlier_score),
            outlier=self.outlier & ~failed,
            error=errors,
            embedding=None if embedding is None else np.where(failed[:, None], np.nan, embedding),
        )

    def _columns(self) -> dict[str, Any]:
        values = {field.name: getattr(self, field.name) for field in fields(self)}
        return {name: one for name, one in values.items() if isinstance(one, list | np.ndarray)}


class LabelMaker:
    """Turns a graph's outputs into `Labels`, with the manifest's names and threshold."""

    def __init__(self, manifest: Manifest) -> None:
        self._manifest, self._revision = manifest, manifest.revision
        groups = np.array(manifest.groups)
        self._same_group = groups[:, None] == groups
        self._has_shared_names = self._same_group.sum() > len(groups)

    def __call__(
        self, outputs: dict[str, NDArray[Any]], ids: list[str], errors: list[str]
    ) -> Labels:
        cluster, confidence = outputs["cluster"], outputs["confidence"]
        if self._has_shared_names:
            confidence = (outputs["scores"] * self._same_group[cluster]).sum(1).clip(max=1)
        return Labels(
            id=ids,
            cluster=cluster,
            name=[self._manifest.names[one] for one in cluster.tolist()],
            confidence=confidence,
            outlier_score=outputs["outlier_score"],
            outlier=outputs["outlier_score"] > self._manifest.outlier_threshold,
            error=[""] * len(ids),
            embedding=outputs.get("embedding"),
            model_id=self._manifest.model_id,
            revision=self._revision,
        ).with_errors(errors)
