"""One view's encoder and head as an ONNX graph."""

import logging
import warnings
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
import onnx
import torch

from ..train.head import Outputs
from ..train.view_model import ViewModel

# Fixed, so that the exporter's release does not decide which runtimes can load a model.
OPSET = 18
IR_VERSION = 8


def trace(view: ViewModel) -> onnx.ModelProto:
    how = view.preparation
    example = torch.from_numpy(np.zeros((2, *how.shape), how.dtype))  # 1 would fix the batch
    with quietly():
        program = torch.onnx.export(
            view,
            (example,),
            input_names=[how.input_name],
            output_names=list(Outputs._fields),
            dynamic_shapes=({0: torch.export.Dim("N")},),
            opset_version=OPSET,
            dynamo=True,
            verbose=False,
        )
    assert program is not None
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
