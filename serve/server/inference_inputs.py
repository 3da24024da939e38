"""The input tensors of the Open Inference Protocol: which a model has, and reading them."""

import struct
from itertools import compress
from math import prod

import numpy as np

from ...core.errors import InputError
from ...core.inputs.graphs import GraphPreparation
from ...core.inputs.images import Items
from ...core.inputs.intake import Intake
from ...protos import inference_pb2 as pb
from ..wire.graph_messages import SentGraph, checked_graph, graph_preparation
from ..wire.limits import Limits
from ..wire.unpacking import Sent, items_of, unpack_pixels, unpack_vectors

LENGTH = struct.Struct("<I")  # before each element of a raw BYTES tensor
_PIXELS = {
    "UINT8": ("u1", "uint_contents"),
    "UINT16": ("<u2", "uint_contents"),
    "INT16": ("<i2", "int_contents"),
    "FP32": ("<f4", "fp32_contents"),
}

_Tensor = pb.ModelInferRequest.InferInputTensor


def describe_inputs(intake: Intake) -> list[pb.ModelMetadataResponse.TensorMetadata]:
    tensor, is_single = pb.ModelMetadataResponse.TensorMetadata, len(intake) == 1
    if graph := graph_preparation(intake):
        edges = [tensor(name=name, datatype="INT64", shape=[-1, 2]) for name in graph.used_edges]
        return [tensor(name="features", datatype="FP32", shape=[-1, graph.features.size]), *edges]
    inputs = [
        tensor(
            name=how.input_name if is_single else name,
            datatype="UINT8" if how.kind == "image" else "FP32",
            shape=[-1, *(how.input_shape if how.kind == "image" else how.shape)],
        )
        for name, how in zip(intake.names, intake.preparations, strict=True)
    ]
    if not is_single:
        inputs.append(tensor(name="present", datatype="BOOL", shape=[-1, len(intake)]))
    elif intake.preparations[0].kind == "image":
        inputs.append(tensor(name="files", datatype="BYTES", shape=[-1]))
    return inputs


def unpack_inputs(
    request: pb.ModelInferRequest, intake: Intake, limits: Limits
) -> Items | SentGraph:
    if graph := graph_preparation(intake):
        return _unpack_graph(request, graph, limits)
    count, raws = len(request.inputs), request.raw_input_contents
    if len(intake) == 1 and count != 1:
        names = " or ".join(f"`{one.name}` as {one.datatype}" for one in describe_inputs(intake))
        raise InputError(f"Send exactly one input: {names}.")
    if count > len(intake) + 1 or len(raws) not in (0, count):
        raise InputError("Send each input once, and raw contents for all of them or for none.")
    views, present = [], None
    for tensor, raw in zip(request.inputs, raws or [None] * count, strict=True):
        if raw is not None and tensor.HasField("contents"):
            raise InputError("The input has both raw and typed contents. Send one of them.")
        if tensor.name == "present" and len(intake) > 1:
            present = _unpack_present(tensor, raw, len(intake))
        else:
            views.append(Sent(tensor.name, _unpack_view(tensor, raw, limits)))
    if present is not None:
        limits.check_count(len(present))
        indices = intake.indices_of(view.name for view in views)
        if any(len(view.items) != len(present) for view in views):
            raise InputError(f"`present` has {len(present)} rows. Give every input as many.")
        if np.delete(present, indices, 1).any():
            raise InputError("`present` marks a view that was not sent. Send it, or mark it false.")
        views = [_only(view, present[:, at]) for view, at in zip(views, indices, strict=True)]
    return items_of(views, intake, limits)


def _unpack_graph(
    request: pb.ModelInferRequest, how: GraphPreparation, limits: Limits
) -> SentGraph:
    names, raws = [one.name for one in request.inputs], request.raw_input_contents
    if names.count("features") != 1 or len(raws) not in (0, len(names)):
        raise InputError("Send `features` once, and raw contents for all inputs or for none.")
    inputs = list(zip(request.inputs, raws or [None] * len(names), strict=True))
    features = _unpack_view(*inputs.pop(names.index("features")), limits)
    return checked_graph(features, (_unpack_edges(*one) for one in inputs), how, limits)


def _unpack_edges(tensor: _Tensor, raw: bytes | None) -> tuple[str, np.ndarray]:
    raw = np.array(tensor.contents.int64_contents, "<i8").tobytes() if raw is None else raw
    if tensor.datatype != "INT64" or tensor.shape[1:] != [2] or 16 * tensor.shape[0] != len(raw):
        raise InputError("Send each set of edges as INT64 of shape [E, 2].")
    return tensor.name, np.frombuffer(raw, "<i8").reshape(-1, 2)


def _only(view: Sent, has: np.ndarray) -> Sent:
    items = view.items
    kept = items[has] if isinstance(items, np.ndarray) else list(compress(items, has))
    return Sent(view.name, kept, has)


def _unpack_present(tensor: _Tensor, raw: bytes | None, views: int) -> np.ndarray:
    flags = np.array(tensor.contents.bool_contents) if raw is None else np.frombuffer(raw, np.uint8)
    if tensor.datatype != "BOOL" or tensor.shape[1:] != [views] or prod(tensor.shape) != len(flags):
        raise InputError(
            f"Send `present` as BOOL of shape [N, {views}], in the model's view order."
        )
    return flags.astype(bool).reshape(-1, views)


def _unpack_view(tensor: _Tensor, raw: bytes | None, limits: Limits) -> Items:
    shape = tensor.shape[:5]
    are_features = tensor.datatype == "FP32" and len(shape) not in (3, 4)
    if tensor.datatype in _PIXELS and not are_features:
        kind, field = _PIXELS[tensor.datatype]
        if raw is None:
            values = getattr(tensor.contents, field)
            typed = np.fromiter(values, "f4" if kind == "<f4" else "i8", len(values))
            if not np.array_equal(typed, typed.astype(kind), equal_nan=True):
                raise InputError(
                    f"The {tensor.datatype} input has values outside its type. Scale them."
                )
            raw = typed.astype(kind).tobytes()
        return unpack_pixels(raw, [*shape, 1] if len(shape) == 3 else shape, kind=kind)
    if are_features:
        raw = np.array(tensor.contents.fp32_contents, "<f4").tobytes() if raw is None else raw
        if len(shape) != 2 or 4 * prod(shape) != len(raw):
            raise InputError(
                f"FP32 of shape {shape} is not [N, D] features, all sent. Check the shape."
            )
        return unpack_vectors(raw, shape[1])
    if tensor.datatype != "BYTES":
        raise InputError(
            "The input's datatype is not served. Send BYTES files, or UINT8, UINT16, INT16 or FP32."
        )
    if len(shape) not in (1, 2) or shape[0] < 0 or prod(shape) != shape[0]:
        raise InputError(f"Files cannot have the shape {shape}. Send [N] or [N, 1].")
    limits.check_count(shape[0])
    files = list(tensor.contents.bytes_contents) if raw is None else _unpack_files(raw, shape[0])
    if len(files) != shape[0]:
        raise InputError(f"The contents are not the {shape[0]} files that the shape announces.")
    return files


def _unpack_files(raw: bytes, announced: int) -> list[bytes]:
    files: list[bytes] = []
    end = 0
    while end + LENGTH.size <= len(raw) and len(files) < announced:
        start = end + LENGTH.size
        end = start + LENGTH.unpack_from(raw, end)[0]
        files.append(raw[start:end])
    if end != len(raw):
        raise InputError("The BYTES input is malformed. Put a 4-byte length before each file.")
    return files
