"""`auto`'s own encoders in ONNX's words, since tracing takes a tenth of a whole training."""

from typing import Any

import onnx
import torch
from torch import nn

from ..train.data.scaling import FARTHEST
from ..train.networks.compact_encoder import GLANCE, CompactEncoder
from ..train.networks.tracing import written_encoder
from ..train.networks.view_model import ViewModel

_OF_IMAGES = """
    values = Cast <to = 1> (images)
    planes = Transpose <perm = [0, 3, 1, 2]> (values)
    shares = Div(planes, half_of_white)
    layer0 = Sub(shares, one)
    glimpse = {glimpse}
    look = Flatten(glimpse)
    beyond = Identity(zero)
"""
_RESIZE = 'Resize <mode = "linear", axes = [2, 3]> (layer0, , , glance)'
_OF_VECTORS = """
    halves = Mul(features, half)
    halfway = Sub(halves, half_centre)
    unbounded = Mul(halfway, double_factor)
    layer0 = Clip(unbounded, lowest, highest)
    look = Identity(layer0)
    squares = Mul(look, look)
    size = ReduceMean(squares, last_axis)
    excess = Sub(size, usual_size)
    beyond = Max(excess, zero)
"""
_END = """
    length = ReduceL2(layer{last}, last_axis)
    divisor = Max(length, tiny)
    direction = Div(layer{last}, divisor)
    offset = Sub(look, usual_look)
    along = MatMul(offset, look_axes)
    explained = MatMul(along, turned_axes)
    rest = Sub(offset, explained)
    rest_squares = Mul(rest, rest)
    left_over = ReduceMean(rest_squares, last_axis)
    unexplained = Add(left_over, beyond)
    strangeness = Mul(unexplained, strangeness_scale)
    embedding = Concat <axis = 1> (direction, strangeness)
"""


@torch.no_grad()
def compact_graph(view: ViewModel) -> onnx.ModelProto:
    """From the prepared input to `embedding`. Each batch norm goes into the layer before it."""
    encoder, shape = view.encoder, view.preparation.shape
    constants: dict[str, Any] = dict(encoder.named_buffers(recurse=False))
    constants |= {"turned_axes": constants["look_axes"].T, "last_axis": [1], "tiny": 1e-12}
    constants |= {"zero": 0.0, "half": 0.5, "one": 1.0, "half_of_white": 127.5}
    if isinstance(encoder, CompactEncoder):
        constants["glance"] = [min(side, GLANCE) for side in shape[:2]]
        text = _OF_IMAGES.format(glimpse=_RESIZE if max(shape[:2]) > GLANCE else "Identity(layer0)")
        start = f"uint8[N, {', '.join(map(str, shape))}] images"
    else:
        centre, factor = map(view.scaling.get_buffer, ("centre", "factor"))
        constants |= {"half_centre": centre / 2, "double_factor": 2 * factor}
        constants |= {"lowest": -FARTHEST, "highest": FARTHEST}
        text, start = _OF_VECTORS, f"float[N, {shape[0]}] features"
    at = 0
    for layer in encoder.get_submodule("layers").children():
        if isinstance(layer, nn.BatchNorm1d | nn.BatchNorm2d):
            state = layer.state_dict()
            scale = layer.weight * (state["running_var"] + layer.eps).rsqrt()
            constants[f"weight{at}"] = torch.einsum("o...,o->o...", constants[f"weight{at}"], scale)
            constants[f"bias{at}"] = layer.bias - scale * state["running_mean"]
            continue
        at += 1
        constants |= {f"{name}{at}": one for name, one in layer.named_parameters()}
        text += f"layer{at} = {_call(layer, f'layer{at - 1}', f'weight{at}, bias{at}')}\n"
    size = encoder.config["code_size"] + 1
    signature = f"({start}) => (float[N, {size}] embedding)"
    return written_encoder(signature, text + _END.format(last=at), constants)


def _call(layer: nn.Module, source: str, weights: str) -> str:
    if isinstance(layer, nn.Conv2d):
        layout = f"strides = {list(layer.stride)}, pads = {list(layer.padding) * 2}"
        return f"Conv <{layout}> ({source}, {weights})"
    if isinstance(layer, nn.Linear):
        return f"Gemm <transB = 1> ({source}, {weights})"
    return f"{ {nn.ReLU: 'Relu', nn.Flatten: 'Flatten'}[type(layer)] }({source})"
