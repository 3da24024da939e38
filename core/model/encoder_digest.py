"""A hash of what computes a graph's features, the same with any head or none.

Serving has no onnx package, so the graph is read as plain protobuf, by onnx.proto's field numbers.
"""

import hashlib
from collections.abc import Iterator
from typing import Any

from google.protobuf.empty_pb2 import Empty
from google.protobuf.unknown_fields import UnknownFieldSet

HEAD_PREFIX, NEW_HEAD_PREFIX = (
    "head/",
    "reviewed/",
)  # of the inner names of a head that is joined on

_GRAPH = 7  # of a model
_NODE, _INITIALIZER, _OUTPUT, _VALUE_INFO = 1, 5, 12, 13  # of a graph
_NAME_FIELD = {_NODE: 2, _INITIALIZER: 8}  # a node goes by its outputs
_HEAD_OUTPUTS = (b"cluster", b"confidence", b"scores", b"embedding", b"outlier_score")


def encoder_digest(model: bytes) -> bytes:
    """Hash all but the head. No value of an encoder's can come from a name that is the head's."""
    digest = hashlib.sha256()
    for number, value in _parts_of(model):
        content = value if isinstance(value, bytes) else str(value).encode()
        digest.update(f"{number} {len(content)} ".encode())
        digest.update(content)
    return digest.digest()


def _parts_of(model: bytes) -> Iterator[tuple[int, Any]]:
    for number, value in _fields(model):
        if number != _GRAPH:
            yield -number, value
            continue
        for inner, part in _fields(value):
            if inner not in (_OUTPUT, _VALUE_INFO) and not _is_of_the_head(inner, part):
                yield inner, part


def _is_of_the_head(number: int, part: bytes) -> bool:
    if number not in _NAME_FIELD:
        return False
    prefixes = HEAD_PREFIX.encode(), NEW_HEAD_PREFIX.encode()
    names = [value for field, value in _fields(part) if field == _NAME_FIELD[number]]
    return bool(names) and all(one in _HEAD_OUTPUTS or one.startswith(prefixes) for one in names)


def _fields(message: bytes) -> Iterator[tuple[int, Any]]:
    fields = UnknownFieldSet(Empty.FromString(message))
    return ((fields[at].field_number, fields[at].data) for at in range(len(fields)))
