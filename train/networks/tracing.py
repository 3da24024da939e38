"""A torch module as an ONNX graph."""

import logging
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import onnx
import torch

from ...core.errors import ModelError, first_line
from ...core.inputs.intake import AnyPreparation
from ..devices import set_for_now
from .head import Outputs

# Fixed, so that the exporter's release does not decide which runtimes can load a model.
OPSET = 18
IR_VERSION = 8


def trace(network: torch.nn.Module, how: AnyPreparation, output: str) -> onnx.ModelProto:
    example = torch.from_numpy(np.zeros((2, *how.shape), how.dtype))  # 1 would fix the batch
    try:
        with quietly(), _plain_tf32_switches():
            program = torch.onnx.export(
                network,
                (example,),
                dynamic_shapes=({0: torch.export.Dim("N")},),
                opset_version=OPSET,
                dynamo=True,
                verbose=False,
            )
    except torch.onnx.errors.OnnxExporterError as error:
        cause = first_line(error.__cause__ or error)[:300]
        raise ModelError(
            f"torch cannot export the encoder to ONNX ({cause}). "
            "Choose another --encoder, or upgrade torch and onnxscript."
        ) from error
    assert program is not None
    _name_the_ends(program.model.graph, [how.input_name, output])
    model: onnx.ModelProto = program.model_proto
    model.ir_version = IR_VERSION
    # The exporter's notes hold stack traces, with the paths of the machine that trained.
    graph = model.graph
    for part in (
        graph,
        *graph.node,
        *graph.input,
        *graph.output,
        *graph.value_info,
        *graph.initializer,
    ):
        part.ClearField("metadata_props")
    return model


def written_encoder(signature: str, body: str, constants: dict[str, Any]) -> onnx.ModelProto:
    """From ONNX's text form."""
    model = onnx.parser.parse_model(f"""
        <ir_version: {IR_VERSION}, opset_import: ["": {OPSET}]>
        encoder {signature} {{ {body} }}
    """)
    add_constants(model, constants)
    for node in model.graph.node:
        node.name = f"to_{node.output[0]}"  # the quantiser picks nodes by name
    return model


def add_constants(model: onnx.ModelProto, constants: dict[str, Any]) -> None:
    """For a graph that is written out by hand: those that it uses, as float32 or int64."""
    used = {name for node in model.graph.node for name in node.input}
    for name in filter(used.__contains__, constants):
        value = torch.as_tensor(constants[name]).detach().cpu()
        value = value.float() if value.is_floating_point() else value.long()
        model.graph.initializer.append(onnx.numpy_helper.from_array(value.numpy(), name))


def _name_the_ends(graph: Any, names: list[str]) -> None:
    """Inner values are named after their operators, so CLIP has an `embedding` of its own."""
    for value in (*graph.initializers.values(), *(one for node in graph for one in node.outputs)):
        if value.name in (*names, *Outputs._fields):  # a head may be joined on
            value.name += "_inner"
    for value, name in zip((*graph.inputs, *graph.outputs), names, strict=True):
        value.name = name


@contextmanager
def _plain_tf32_switches() -> Iterator[None]:
    """torch.export reads cuDNN's old switch, which raises unless the new ones agree with it."""
    cudnn: Any = torch.backends.cudnn
    for precision in ("tf32", "ieee"):
        with (
            set_for_now(cudnn.conv, "fp32_precision", precision),
            set_for_now(cudnn.rnn, "fp32_precision", precision),
        ):
            try:
                _ = cudnn.allow_tf32
            except RuntimeError:
                continue
            yield
            return


@contextmanager
def quietly() -> Iterator[None]:
    """The exporter's warnings are about its own internals. The graph is checked afterwards."""
    disabled = logging.root.manager.disable
    logging.disable(logging.WARNING)
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    finally:
        logging.disable(disabled)
