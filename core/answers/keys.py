"""How an answer knows its picture, wherever that is moved to."""

import hashlib
import os
from collections.abc import Mapping
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from ..inputs.images import Item, Sample
from ..inputs.intake import Prepared
from ..inputs.named_rows import features_alone
from ..inputs.node import Node
from ..sources.source import identity_of

KEY_BYTES = 16
CHANGED = "it has been changed or moved since the review began"


class Picture(NamedTuple):
    content: bytes  # of the file or array, which holds for any encoder
    pixels: bytes  # as one model prepares it, which holds for any copy
    id: str


def content_key(item: Item | Sample) -> bytes:
    if isinstance(item, Mapping):
        views = sorted(name for name, one in item.items() if one is not None)
        return key_of(b"".join(name.encode() + content_key(item[name]) for name in views))
    if isinstance(item, Node):  # it stays the same node, whatever becomes of its edges
        own = content_key(item.features)
        return key_of(item.id.encode() + own) if item.has_twin(item.features) else own
    if isinstance(item, str | os.PathLike):
        with suppress(OSError), open(item, "rb") as file:
            return hashlib.file_digest(file, "sha256").digest()[:KEY_BYTES]
    return key_of(item if isinstance(item, bytes) else identity_of(features_alone(item)))


def pixel_keys(prepared: Prepared) -> list[bytes]:
    return [
        key_of(b"".join(np.ascontiguousarray(one).tobytes() for one in parts))
        for parts in zip(prepared.present, *prepared.views, strict=True)
    ]


def key_of(content: bytes) -> bytes:
    return hashlib.sha256(content).digest()[:KEY_BYTES]
