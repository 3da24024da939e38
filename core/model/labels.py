"""The result of labelling, the same from a local model and from a server."""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import NDArray

from .manifest import Manifest

if TYPE_CHECKING:
    import pandas
    import pyarrow

UNREADABLE = -1
_BLANKS: dict[str, Any] = {"i": UNREADABLE, "f": np.nan, "b": False}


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
    # On request: the best cluster that does not act as one with `cluster`, or -1, and its score.
    runner_up: NDArray[np.int64] | None = None
    runner_up_score: NDArray[np.float32] | None = None

    def __len__(self) -> int:
        return len(self.cluster)

    def part(
        self, start: int, stop: int, embeddings: bool = True, runner_up: bool = True
    ) -> "Labels":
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
            self.runner_up[rows] if runner_up and self.runner_up is not None else None,
            self.runner_up_score[rows] if runner_up and self.runner_up_score is not None else None,
        )

    def to_arrow(self) -> "pyarrow.Table":
        """The table's columns. What an unreadable image lacks is null."""
        import pyarrow

        columns = {}
        for name, values in self._columns().items():
            if isinstance(values, list):
                columns[name] = pyarrow.array(values, pyarrow.string())
            elif name != "embedding":
                columns[name] = pyarrow.array(values, from_pandas=True)  # NaN becomes null
        if self.embedding is not None:
            rows = [
                None if bad else row for bad, row in zip(self.error, self.embedding, strict=True)
            ]
            columns["embedding"] = pyarrow.array(rows, pyarrow.list_(pyarrow.float32()))
        return pyarrow.table(columns)

    def to_pandas(self) -> "pandas.DataFrame":
        """Needs pandas, which dcspc does not install."""
        return self.to_arrow().to_pandas()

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

    def with_rows(self, rows: list[int], others: Self) -> Self:
        """The same labels, with `others` in place of those rows."""
        order = np.arange(len(self))
        order[rows] = len(self) + np.arange(len(rows))
        both = self.join([self, others])._columns()
        mended: dict[str, Any] = {
            name: [one[row] for row in order] if isinstance(one, list) else one[order]
            for name, one in both.items()
        }
        return replace(self, **mended)

    def with_errors(self, errors: list[str]) -> Self:
        """The same labels, with the rows that have an error marked unreadable."""
        if not any(errors):
            return self
        failed = np.array(errors) != ""
        blanked: dict[str, Any] = {
            name: np.where(failed, _BLANKS[values.dtype.kind], values.T).T
            for name, values in self._columns().items()
            if isinstance(values, np.ndarray)
        }
        names = ["" if error else name for name, error in zip(self.name, errors, strict=True)]
        return replace(self, name=names, error=errors, **blanked)

    def _columns(self) -> dict[str, Any]:
        values = {field.name: getattr(self, field.name) for field in fields(self)}
        return {name: one for name, one in values.items() if isinstance(one, list | np.ndarray)}


class LabelMaker:
    """Turns a graph's outputs into `Labels`, with the manifest's names and threshold."""

    def __init__(self, manifest: Manifest) -> None:
        self._manifest, self._revision = manifest, manifest.revision
        self._names, groups = np.array(manifest.names, object), np.array(manifest.groups)
        self._same_group = groups[:, None] == groups
        self._has_shared_names = self._same_group.sum() > len(groups)

    def __call__(
        self,
        outputs: dict[str, NDArray[Any]],
        ids: list[str],
        errors: list[str],
        runner_up: bool = False,
    ) -> Labels:
        cluster, confidence, scores = outputs["cluster"], outputs["confidence"], outputs["scores"]
        if self._has_shared_names:
            confidence = (scores * self._same_group[cluster]).sum(1).clip(max=1)
        second, its_score = self._runner_up(cluster, scores) if runner_up else (None, None)
        return Labels(
            id=ids,
            cluster=cluster,
            name=self._names[cluster].tolist(),
            confidence=confidence,
            outlier_score=outputs["outlier_score"],
            outlier=outputs["outlier_score"] > self._manifest.outlier_threshold,
            error=[""] * len(ids),
            embedding=outputs.get("embedding"),
            model_id=self._manifest.model_id,
            revision=self._revision,
            runner_up=second,
            runner_up_score=its_score,
        ).with_errors(errors)

    def _runner_up(
        self, cluster: NDArray[np.int64], scores: NDArray[np.float32]
    ) -> tuple[NDArray[np.int64], NDArray[np.float32]]:
        is_own, rows = self._same_group[cluster], np.arange(len(cluster))
        others = np.where(is_own, -1, scores)
        second = others.argmax(1)
        its_score = others[rows, second]
        if self._has_shared_names:
            its_score = (scores * self._same_group[second]).sum(1).clip(max=1)
            is_alone = is_own[rows, second]
            second[is_alone], its_score[is_alone] = UNREADABLE, np.nan
        return second, its_score
