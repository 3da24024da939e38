"""A hash of what computes a graph's features, the same with any head or none.

Serving has no onnx package, so the graph is read as plain protobuf, by onnx.proto's field numbers.
"""

import hashlib
from collections.abc import Iterator

from ..errors import ModelError

# A head that is joined on has one of these before its inner names.
HEAD_PREFIX, NEW_HEAD_PREFIX = "head/", "reviewed/"

_GRAPH = 7  # of a model
_NODE, _INITIALIZER, _OUTPUT, _VALUE_INFO = 1, 5, 12, 13  # of a graph
_NAME_FIELD = {_NODE: 2, _INITIALIZER: 8}  # a node goes by its outputs
_HEAD_OUTPUTS = (b"cluster", b"confidence", b"scores", b"embedding", b"outlier_score")
_FIXED_SIZES = {1: 8, 5: 4}  # by wire type

Field = tuple[int, memoryview]  # its number and its bytes


def encoder_digest(model: bytes) -> bytes:
    """Hash all but the head. No value of an encoder's can come from a name that is the head's."""
    digest = hashlib.sha256()
    for number, value in _fields(memoryview(model)):
        parts = _encoder_parts(value) if number == _GRAPH else [(-number, value)]
        for inner, part in parts:
            digest.update(f"{inner} {len(part)} ".encode())
            digest.update(part)
    return digest.digest()


def _encoder_parts(graph: memoryview) -> Iterator[Field]:
    prefixes = HEAD_PREFIX.encode(), NEW_HEAD_PREFIX.encode()
    for number, part in _fields(graph):
        inner = _fields(part) if number in _NAME_FIELD else ()
        names = [bytes(value) for field, value in inner if field == _NAME_FIELD[number]]
        is_head = names and all(one in _HEAD_OUTPUTS or one.startswith(prefixes) for one in names)
        if not is_head and number not in (_OUTPUT, _VALUE_INFO):
            yield number, part


def _fields(message: memoryview) -> Iterator[Field]:
    """Walk the wire format. protobuf's own parser would copy the weights at each level."""
    at = 0
    while at < len(message):
        tag, start = _varint(message, at)
        number, wire_type = divmod(tag, 8)
        if wire_type == 0:
            at = _varint(message, start)[1]
        elif wire_type == 2:
            size, start = _varint(message, start)
            at = start + size
        elif wire_type in _FIXED_SIZES:
            at = start + _FIXED_SIZES[wire_type]
        else:
            raise ModelError("The model's graph is not plain ONNX. Export the model again.")
        yield number, message[start:at]


def _varint(message: memoryview, at: int) -> tuple[int, int]:
    """Give its value, and where it ends."""
    value = shift = 0
    while (byte := message[at]) >= 0x80:
        value, shift, at = value | (byte & 0x7F) << shift, shift + 7, at + 1
    return value | byte << shift, at + 1
