"""A graph is kept only if onnxruntime gives torch's answers on real images."""

import time
from typing import Any

import numpy as np
import onnxruntime
import torch
from numpy.typing import NDArray

from ..core.errors import ModelError
from ..core.machine import usable_cores
from ..core.model.fusion import Arrays
from ..train.networks.frozen_graph import TOLERANCE
from ..train.networks.head import Head
from ..train.networks.view_model import ViewModel, as_arrays
from .head_graph import head_graph

HEAD_CHECKED_ON = 2000
LEAST_AGREEMENT = 0.99
BORDERLINE = 0.1  # outlier scores this near each other agree, even on two sides of the threshold


class Graph:
    def __init__(self, content: bytes) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = usable_cores()
        options.log_severity_level = 3
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        self._session = onnxruntime.InferenceSession(content, options, ["CPUExecutionProvider"])
        self._input = self._session.get_inputs()[0].name
        self._names = [output.name for output in self._session.get_outputs()]

    def run(self, inputs: NDArray[Any], batch_size: int) -> Arrays:
        if not len(inputs):
            blank = np.zeros((1, *inputs.shape[1:]), inputs.dtype)
            return {name: one[:0] for name, one in self.run(blank, 1).items()}
        starts = range(0, len(inputs), batch_size)
        parts = [self._session.run(None, {self._input: inputs[i : i + batch_size]}) for i in starts]
        return dict(zip(self._names, map(np.concatenate, zip(*parts, strict=True)), strict=True))


def check_against_torch(content: bytes, view: ViewModel, inputs: NDArray[Any]) -> None:
    graph, expected = Graph(content), view.outputs(inputs)
    for rows in (slice(0, 1), slice(1, 4), slice(4, None)):  # batches of 1, 3 and many
        if len(inputs[rows]):
            got = graph.run(inputs[rows], 4 * view.preparation.batch_size)
            _compare(got, {name: one[rows] for name, one in expected.items()}, view.head)


def check_head(head: Head, codes: NDArray[np.float32]) -> None:
    """Its part of a graph alone, on some of these embeddings."""
    if len(codes := codes[:: 1 + len(codes) // HEAD_CHECKED_ON]):
        got = Graph(head_graph(head, None).SerializeToString()).run(codes, len(codes))
        _compare(got, as_arrays([head(torch.from_numpy(codes))]), head)


def _compare(got: Arrays, expected: Arrays, head: Head) -> None:
    for name in ("embedding", "scores", "confidence"):
        want = expected[name]
        limit = TOLERANCE * max(1.0, float(np.abs(want).max()))
        if got[name].shape != want.shape or not np.abs(got[name] - want).max() <= limit:
            raise _mismatch(name)
    chosen = np.take_along_axis(expected["scores"], got["cluster"][:, None], 1)[:, 0]
    if np.any(expected["confidence"] - chosen > TOLERANCE):  # more than a tie
        raise _mismatch("cluster")
    # As squares, since near a centroid the root magnifies rounding. That follows the code's length.
    rounding = 1e-5 * np.square(expected["embedding"]).sum(1) / float(head.outlier_distance) ** 2
    want = expected["outlier_score"] ** 2
    if not np.all(
        np.abs(got["outlier_score"] ** 2 - want) <= 0.01 * np.maximum(want, 1) + rounding
    ):
        raise _mismatch("outlier_score")


def check_agreement(
    smaller: bytes, full: bytes, precision: str, inputs: NDArray[Any], batch_sizes: tuple[int, int]
) -> str:
    """Raises unless the labels and the outlier marks agree. Returns how well, and the speed."""
    outputs, seconds = [], []
    for graph, size in zip((Graph(smaller), Graph(full)), batch_sizes, strict=True):
        graph.run(inputs[:size], size)
        started = time.perf_counter()
        outputs.append(graph.run(inputs, size))
        seconds.append(time.perf_counter() - started)
    scores, their_scores = (one["outlier_score"] for one in outputs)
    is_close = np.abs(scores - their_scores) <= BORDERLINE
    same_marks = np.isfinite(scores) & (((scores > 1) == (their_scores > 1)) | is_close)
    labels, marks = np.mean(outputs[0]["cluster"] == outputs[1]["cluster"]), np.mean(same_marks)
    found = (
        f"{labels:.1%} of {len(inputs):,} {precision} labels agree with fp32, "
        f"and {marks:.1%} of the outlier marks"
    )
    if min(labels, marks) < LEAST_AGREEMENT:
        raise ModelError(f"{found}, where 99% must. Nothing was written. Use --precision fp32.")
    return (
        f"{found}. On this CPU it runs at {seconds[1] / seconds[0]:.2f} times the speed, "
        f"and it is {len(smaller) / len(full):.0%} of the size."
    )


def _mismatch(output: str) -> ModelError:
    return ModelError(
        f"The exported graph's {output} differs from torch's, so nothing was written. "
        "Upgrade torch, onnxscript and onnxruntime, and run the command again."
    )
