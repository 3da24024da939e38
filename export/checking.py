"""A graph is kept only if onnxruntime gives torch's answers on real images."""

import time
from typing import Any

import numpy as np
import onnxruntime
from numpy.typing import NDArray

from ..core.errors import ModelError
from ..core.machine import usable_cores
from ..core.model.fusion import Arrays
from ..train.networks.view_model import ViewModel

TOLERANCE = 2e-3
LEAST_AGREEMENT = 0.99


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
        starts = range(0, len(inputs), batch_size)
        parts = [self._session.run(None, {self._input: inputs[i : i + batch_size]}) for i in starts]
        return dict(zip(self._names, map(np.concatenate, zip(*parts, strict=True)), strict=True))


def check_against_torch(content: bytes, view: ViewModel, inputs: NDArray[Any]) -> None:
    graph, expected = Graph(content), view.outputs(inputs)
    for count, batch_size in ((1, 1), (3, 3), (len(inputs), 4 * view.preparation.batch_size)):
        got = graph.run(inputs[:count], batch_size)
        for name in ("embedding", "scores", "confidence"):
            want = expected[name][:count]
            limit = TOLERANCE * max(1.0, float(np.abs(want).max()))
            if got[name].shape != want.shape or not np.abs(got[name] - want).max() <= limit:
                raise _mismatch(name)
        chosen = np.take_along_axis(expected["scores"][:count], got["cluster"][:, None], 1)[:, 0]
        if np.any(expected["confidence"][:count] - chosen > TOLERANCE):  # more than a tie
            raise _mismatch("cluster")
        # Near a centroid, the square root magnifies rounding.
        if not np.allclose(got["outlier_score"], expected["outlier_score"][:count], 0.01, 0.5):
            raise _mismatch("outlier_score")


def check_agreement(
    smaller: bytes, full: bytes, precision: str, inputs: NDArray[Any], batch_sizes: tuple[int, int]
) -> str:
    """Raises unless the labels agree. Returns how well they do, and the speed."""
    clusters, seconds = [], []
    for graph, size in zip((Graph(smaller), Graph(full)), batch_sizes, strict=True):
        graph.run(inputs[:size], size)
        started = time.perf_counter()
        clusters.append(graph.run(inputs, size)["cluster"])
        seconds.append(time.perf_counter() - started)
    agreement = float(np.mean(clusters[0] == clusters[1]))
    found = f"{agreement:.1%} of {len(inputs):,} {precision} labels agree with fp32"
    if agreement < LEAST_AGREEMENT:
        raise ModelError(f"Only {found}, and 99% must. Nothing was written. Use --precision fp32.")
    return (
        f"{found}. On this CPU it runs at {seconds[1] / seconds[0]:.2f} times the speed, "
        f"and it is {len(smaller) / len(full):.0%} of the size."
    )


def _mismatch(output: str) -> ModelError:
    return ModelError(
        f"The exported graph's {output} differs from torch's, so nothing was written. "
        "Upgrade torch, onnxscript and onnxruntime, and run the command again."
    )
