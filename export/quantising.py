"""A smaller graph, with the encoder in int8. The head stays in fp32."""

import tempfile
from pathlib import Path
from typing import Any

import onnx
from numpy.typing import NDArray

from ..train.networks.tracing import quietly
from .graphs import nodes_before

CALIBRATION_BATCH = 16


def to_int8(graph: bytes, inputs: NDArray[Any]) -> tuple[bytes, bool]:
    """Convolutions get fixed scales from `inputs`, and transformers theirs from each batch.

    Returns the graph, and whether it is of the second kind.
    """
    from onnxruntime import quantization

    model = onnx.load_from_string(graph)
    encoder = nodes_before("embedding", model.graph)
    is_transformer = any(node.op_type == "Softmax" for node in encoder)
    kinds = ["MatMul"] if is_transformer else ["Conv", "Gemm", "Relu"]
    options = {
        "op_types_to_quantize": kinds,
        "nodes_to_quantize": [node.name for node in encoder if node.op_type in kinds],
        "per_channel": True,
        "reduce_range": True,  # full 8-bit weights overflow on CPUs without VNNI
    }
    if not options["nodes_to_quantize"]:  # the quantiser would take that to mean all of them
        return graph, False
    with tempfile.TemporaryDirectory() as folder, quietly():
        source, target = Path(folder, "fp32.onnx"), Path(folder, "int8.onnx")
        model.graph.ClearField("value_info")  # the quantiser transposes weights under their names
        onnx.save(model, source)
        if is_transformer:
            quantization.quantize_dynamic(source, target, **options)
        else:
            unsigned = quantization.QuantType.QUInt8
            reader = _Calibration(model.graph.input[0].name, inputs)
            quantization.quantize_static(
                source, target, reader, activation_type=unsigned, **options
            )
        return target.read_bytes(), is_transformer


class _Calibration:
    def __init__(self, name: str, inputs: NDArray[Any]) -> None:
        starts = range(0, len(inputs), CALIBRATION_BATCH)
        self._batches = ({name: inputs[i : i + CALIBRATION_BATCH]} for i in starts)

    def get_next(self) -> dict[str, NDArray[Any]] | None:
        return next(self._batches, None)
