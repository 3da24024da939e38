"""DINOv2 in ONNX's own words. Tracing takes as long as 200 images, and gives a slower graph."""

from typing import Any

import onnx
import torch
from torch import nn

from ...core.model.stored_encoder import FEATURES
from .pretrained import PretrainedEncoder
from .tracing import written_encoder

_START = """
    values = Cast <to = 1> (images)
    planes = Transpose <perm = [0, 3, 1, 2]> (values)
    offsets = Sub(planes, mean)
    scaled = Div(offsets, std)
    grid = Conv <strides = [{patch}, {patch}]> (scaled, projection)
    columns = Reshape(grid, as_columns)
    patches = Transpose <perm = [0, 2, 1]> (columns)
    padded = Pad(patches, room_for_class)
    tokens0 = Add(padded, of_a_blank)
"""
_BLOCK = """
    normed@ = LayerNormalization <epsilon = {epsilon}> (tokens@, scale1_@, shift1_@)
    asking@ = Slice(normed@, zero, asked@, one)
    kept@ = Slice(tokens@, zero, asked@, one)
    {query} query_heads@ = Reshape(query@, as_heads)
    {key} key_heads@ = Reshape(key@, as_heads)
    {value} value_heads@ = Reshape(value@, as_heads)
    queries@ = Transpose <perm = [0, 2, 1, 3]> (query_heads@)
    keys@ = Transpose <perm = [0, 2, 3, 1]> (key_heads@)
    contents@ = Transpose <perm = [0, 2, 1, 3]> (value_heads@)
    matches@ = MatMul(queries@, keys@)
    attention@ = Softmax(matches@)
    gathered@ = MatMul(attention@, contents@)
    by_token@ = Transpose <perm = [0, 2, 1, 3]> (gathered@)
    joined@ = Reshape(by_token@, as_tokens)
    {out} attended@ = Add(kept@, out@)

    renormed@ = LayerNormalization <epsilon = {epsilon}> (attended@, scale2_@, shift2_@)
    {up} ratio@ = Div(up@, root_of_two)
    erf@ = Erf(ratio@)
    gate@ = Add(erf@, unit)
    gated@ = Mul(up@, gate@)
    gelu@ = Mul(gated@, half)
    {down} tokens{next} = Add(attended@, down@)
"""
_LINEAR_INPUTS = {  # in the order of a block's modules, whose names vary with transformers' release
    "query": "asking",
    "key": "normed",
    "value": "normed",
    "out": "joined",
    "up": "renormed",
    "down": "gelu",
}
_END = """
    last = LayerNormalization <epsilon = {epsilon}> (tokens{count}, scale, shift)
    token = Squeeze(last, one)
    size = ReduceL2(token, one)
    {features} = Div(token, size)
"""


def is_dinov2(encoder: PretrainedEncoder) -> bool:
    network = encoder.config["network"]
    kind = network.get("model_type"), network.get("hidden_act"), network.get("use_swiglu_ffn")
    return (
        kind == ("dinov2", "gelu", False) and network["qkv_bias"] and "bands" not in encoder.config
    )


@torch.no_grad()
def dinov2_graph(encoder: PretrainedEncoder, shape: tuple[int, ...]) -> onnx.ModelProto:
    """As `PixelsToFeatures`. The last block works out the class token alone."""
    network = encoder.network
    config, blocks = network.config, network.encoder.layer
    size, heads, epsilon = config.hidden_size, config.num_attention_heads, config.layer_norm_eps
    of_a_blank = network.embeddings(encoder.mean.new_zeros(1, 3, *shape[:2]))  # places and biases
    constants: dict[str, Any] = {
        "mean": 255 * encoder.mean,
        "std": 255 * encoder.std,
        "projection": network.embeddings.patch_embeddings.projection.weight,
        "of_a_blank": of_a_blank,
        "scale": network.layernorm.weight,
        "shift": network.layernorm.bias,
        "as_columns": [0, size, -1],
        "room_for_class": [0, 1, 0, 0, 0, 0],
        "as_heads": [0, 0, heads, size // heads],
        "as_tokens": [0, 0, size],
        "zero": [0],
        "one": [1],
        "root_of_two": 2**0.5,
        "unit": 1.0,
        "half": 0.5,
    }
    linears = {
        name: f"{name}_product@ = MatMul({source}@, {name}_weight@) "
        f"{name}@ = Add({name}_product@, {name}_bias@)"
        for name, source in _LINEAR_INPUTS.items()
    }
    text = _START.format(patch=config.patch_size)
    for index, block in enumerate(blocks):
        own = _block_constants(block, size // heads)
        own["asked"] = [1 if block is blocks[-1] else of_a_blank.shape[1]]
        constants |= {f"{name}{index}": value for name, value in own.items()}
        text += _BLOCK.format(epsilon=epsilon, next=index + 1, **linears).replace("@", str(index))
    text += _END.format(epsilon=epsilon, count=len(blocks), features=FEATURES)
    start = f"uint8[N, {', '.join(map(str, shape))}] images"
    return written_encoder(f"({start}) => (float[N, {size}] {FEATURES})", text, constants)


def _block_constants(block: Any, head_size: int) -> dict[str, Any]:
    """Factors that follow a linear layer go into its weights."""
    layers = [one for one in block.modules() if isinstance(one, nn.Linear)]
    factors = {
        "query": head_size**-0.5,
        "out": block.layer_scale1.lambda1,
        "down": block.layer_scale2.lambda1,
    }
    constants = {}
    for name, layer in zip(_LINEAR_INPUTS, layers, strict=True):
        constants[f"{name}_weight"] = layer.weight.T * factors.get(name, 1)
        constants[f"{name}_bias"] = layer.bias * factors.get(name, 1)
    for number, norm in ((1, block.norm1), (2, block.norm2)):
        constants |= {f"scale{number}_": norm.weight, f"shift{number}_": norm.bias}
    return constants
